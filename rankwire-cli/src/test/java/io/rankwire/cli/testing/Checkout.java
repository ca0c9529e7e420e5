package io.rankwire.cli.testing;

import io.rankwire.cli.launch.job.ClassPath;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What this checkout builds, and copies of it for tests that build. */
public final class Checkout {
    /** Allows for a first build, which downloads its plugins. */
    public static final Duration BUILD_LIMIT = Duration.ofMinutes(5);

    private static ClassPath library;

    private Checkout() {}

    /** Returns the jars that the {@code rankwire} script gives its ranks. The first call has it build what is stale. */
    public static synchronized ClassPath library() {
        if (library == null) {
            Result printed = Command.of(Command.CHECKOUT.resolve("rankwire"), "classpath")
                    .env("JAVA_HOME", System.getProperty("java.home"))
                    .deadline(BUILD_LIMIT)
                    .run()
                    .assertSuccess();
            library = ClassPath.parse(printed.out().strip());
        }
        return library;
    }

    public static String version() {
        return library().entries().getFirst().getFileName().toString().replaceAll("^rankwire-core-|\\.jar$", "");
    }

    /** Copies what a build without tests needs to a new folder, and returns that folder's real path. */
    public static Path copyTo(Path folder) throws IOException {
        Path checkout = Files.createDirectory(folder).toRealPath();
        for (String name : List.of("build", "rankwire", "pom.xml", ".mvn", "scripts", "examples")) {
            copy(Command.CHECKOUT.resolve(name), checkout);
        }
        try (DirectoryStream<Path> modules = Files.newDirectoryStream(Command.CHECKOUT, "rankwire-*")) {
            for (Path module : modules) {
                copy(module.resolve("pom.xml"), checkout);
                if (Files.exists(module.resolve("src/main"))) {
                    copy(module.resolve("src/main"), checkout);
                }
            }
        }
        return checkout;
    }

    private static void copy(Path tree, Path checkout) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Path copy = checkout.resolve(Command.CHECKOUT.relativize(file));
                Files.createDirectories(copy.getParent());
                Files.copy(file, copy, StandardCopyOption.COPY_ATTRIBUTES);
            }
        }
    }
}
