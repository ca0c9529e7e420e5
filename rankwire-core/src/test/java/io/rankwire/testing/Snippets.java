package io.rankwire.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Compiles the Java blocks of the manual against the test's class path. A block with a {@code main} is compiled as it
 * stands, and any other as the body of a method.
 */
public final class Snippets {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```java *$(.*?)^ *```");

    private final List<JavaFileObject> sources = new ArrayList<>();

    /** Adds a page's blocks. The context is the imports and fields, one per declaration, that its fragments assume. */
    public Snippets add(Page page, String context) {
        String text = page.text();
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
            // Keeps the page's line numbers.
            String code = text.substring(0, block.start()).replaceAll("[^\n]+", "") + block.group(1);
            if (!code.contains("void main(")) {
                code = "import module java.base; import io.rankwire.*; " + context.replace('\n', ' ')
                        + " void main() throws Exception {" + code + "}";
            }
            sources.add(new Source("Snippet" + sources.size(), page, code));
        }
        return this;
    }

    /** Runs the compiler once, and returns each error and warning with its page and line. */
    public List<String> compile(Path output) throws IOException {
        assertThat(sources).as("the Java blocks").isNotEmpty();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        List<String> options =
                List.of("-proc:none", "-d", output.toString(), "-cp", System.getProperty("java.class.path"));
        try (StandardJavaFileManager files = compiler.getStandardFileManager(found, null, null)) {
            compiler.getTask(null, files, found, options, null, sources).call();
        }
        return found.getDiagnostics().stream()
                .map(fault -> (fault.getSource() instanceof Source source ? source.page.name() : fault.getSource())
                        + ":" + fault.getLineNumber() + ": " + fault.getMessage(Locale.ROOT))
                .toList();
    }

    private static final class Source extends SimpleJavaFileObject {
        private final Page page;
        private final String code;

        Source(String name, Page page, String code) {
            super(URI.create("string:///" + name + ".java"), Kind.SOURCE);
            this.page = page;
            this.code = code;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return code;
        }

        /** A block may declare a public class of any name. */
        @Override
        public boolean isNameCompatible(String simpleName, Kind kind) {
            return kind == Kind.SOURCE && !simpleName.endsWith("-info");
        }
    }
}
