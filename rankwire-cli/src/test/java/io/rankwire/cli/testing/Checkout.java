package io.rankwire.cli.testing;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;

/** Copies of this checkout, for tests that build. */
public final class Checkout {
    private Checkout() {}

    /** Copies what a build without tests needs to a new folder, and returns that folder's real path. */
    public static Path copyTo(Path folder) throws IOException {
        Path checkout = Files.createDirectory(folder).toRealPath();
        for (String name : List.of("build", "rankwire", "pom.xml", ".mvn", "scripts")) {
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
