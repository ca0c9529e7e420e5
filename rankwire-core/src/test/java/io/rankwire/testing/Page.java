package io.rankwire.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A page of the manual, named by its path in the checkout. */
public record Page(String name) {
    /** Maven passes it; an IDE starts tests in the module's folder. */
    private static final Path CHECKOUT = Path.of(System.getProperty("rankwire.checkout", ".."));

    public static List<Page> all() throws IOException {
        try (Stream<Path> docs = Files.list(CHECKOUT.resolve("docs"))) {
            return Stream.concat(
                            Stream.of("README.md", "CONTRIBUTING.md"), docs.map(file -> "docs/" + file.getFileName()))
                    .filter(name -> name.endsWith(".md"))
                    .sorted()
                    .map(Page::new)
                    .toList();
        }
    }

    public Path file() {
        return CHECKOUT.resolve(name);
    }

    public String text() {
        try {
            return Files.readString(file());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the page that a relative link on this one leads to. */
    public Page follow(String link) {
        String path = link.replaceFirst("#.*", "");
        return path.isEmpty()
                ? this
                : new Page(Path.of(name).resolveSibling(path).normalize().toString());
    }
}
