package io.rankwire.cli.launch.program;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.collective.agreement.Kind;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.ForwardingJavaFileObject;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Compiles a source file, and the files beside it that it uses, by the rules of {@code java File.java}. */
final class SourceCompiler {
    private SourceCompiler() {}

    /**
     * What a file has come to.
     *
     * @param candidates the classes that may hold the main method: the file's first, then the one that it is named after
     * @param resources the root of its tree, if it has one
     */
    record Compiled(List<String> candidates, ClassPath resources) {}

    static Compiled compile(Path source, ClassPath classPath, List<String> jvmOptions, Path output) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        if (compiler == null) {
            throw new LaunchException("cannot compile " + source + ", as the Java in " + System.getProperty("java.home")
                    + " has no compiler; set JAVA_HOME to a JDK");
        }
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(diagnostics, null, UTF_8)) {
            files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(Files.createDirectories(output)));
            files.setLocationFromPaths(StandardLocation.CLASS_PATH, classPath.entries());
            files.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of());
            List<JavaFileObject> units = List.of(
                    underAnyName(files.getJavaFileObjects(source).iterator().next()));
            JavacTask task = (JavacTask)
                    compiler.getTask(new StringWriter(), files, diagnostics, options(jvmOptions), null, units);

            CompilationUnitTree unit = task.parse().iterator().next();
            requireNoErrors(source, diagnostics);
            String packagePrefix = unit.getPackageName() == null ? "" : unit.getPackageName() + ".";
            List<String> candidates = mainCandidates(source, unit, packagePrefix);
            List<Path> root = sourceRoot(source, packagePrefix);
            files.setLocationFromPaths(StandardLocation.SOURCE_PATH, root);
            task.generate();
            requireNoErrors(source, diagnostics);
            return new Compiled(candidates, new ClassPath(root));
        } catch (IllegalArgumentException e) {
            throw new LaunchException(
                    "cannot compile " + source + " (" + e.getMessage() + "); check the -J options", e);
        }
    }

    /** Passes on the JVM options that change what a program may refer to. */
    private static List<String> options(List<String> jvmOptions) {
        List<String> options = new ArrayList<>(List.of("-g", "-proc:none", "-implicit:class", "-Xdiags:verbose"));
        for (String option : jvmOptions) {
            if (option.equals("--enable-preview")) {
                options.addAll(List.of(
                        option, "--source", Integer.toString(Runtime.version().feature())));
            } else if (option.matches("--(add-modules|add-exports|module-path)=.+")) {
                options.add(option);
            }
        }
        return options;
    }

    /** Lifts the rule that a public class lives in a file of its own name. */
    private static JavaFileObject underAnyName(JavaFileObject file) {
        return new ForwardingJavaFileObject<>(file) {
            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                return kind == Kind.SOURCE && !simpleName.endsWith("-info");
            }
        };
    }

    private static List<String> mainCandidates(Path source, CompilationUnitTree unit, String packagePrefix) {
        List<String> candidates = new ArrayList<>();
        for (Tree declaration : unit.getTypeDecls()) {
            if (declaration instanceof ClassTree type
                    && (candidates.isEmpty() || source.endsWith(type.getSimpleName() + ".java"))) {
                candidates.add(packagePrefix + type.getSimpleName());
            }
        }
        if (candidates.isEmpty()) {
            throw new LaunchException(source + " has no class and no main method; add 'void main()'");
        }
        return candidates;
    }

    /** Returns the folder above the file's package, or nothing if the file does not lie in its package's folder. */
    private static List<Path> sourceRoot(Path source, String packagePrefix) {
        Path file = source.toAbsolutePath().normalize();
        Path inPackage = Path.of(packagePrefix.replace('.', '/') + file.getFileName());
        if (!file.endsWith(inPackage)) {
            return List.of();
        }
        Path root = file.resolve("../".repeat(inPackage.getNameCount())).normalize();
        // Given a module descriptor, javac would ignore the class path.
        return Files.exists(root.resolve("module-info.java")) ? List.of() : List.of(root);
    }

    private static void requireNoErrors(Path source, DiagnosticCollector<JavaFileObject> diagnostics) {
        List<String> errors = diagnostics.getDiagnostics().stream()
                .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
                .map(Object::toString)
                .toList();
        if (!errors.isEmpty()) {
            throw new LaunchException(source + " does not compile:\n" + String.join("\n", errors));
        }
    }
}
