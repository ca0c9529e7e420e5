package io.rankwire.dist;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A local Maven repository without Rankwire. All else links to the developer's, which saves the downloads. */
final class EmptyRepository implements AutoCloseable {
    private final List<Path> links = new ArrayList<>();
    private final Path folder;

    EmptyRepository(Path folder) throws IOException {
        this.folder = folder;
        Path theirs = Path.of(System.getProperty("rankwire.repository"));
        linkAllBut("io", theirs, folder);
        if (Files.isDirectory(theirs.resolve("io"))) {
            linkAllBut("rankwire", theirs.resolve("io"), folder.resolve("io"));
        }
    }

    private void linkAllBut(String name, Path theirs, Path ours) throws IOException {
        Files.createDirectory(ours);
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(theirs, entry -> !entry.endsWith(name))) {
            for (Path entry : entries) {
                links.add(Files.createSymbolicLink(ours.resolve(entry.getFileName()), entry));
            }
        }
    }

    Path folder() {
        return folder;
    }

    String mavenOption() {
        return "-Dmaven.repo.local=" + folder;
    }

    /** Removes the links, since JUnit would warn of each as it deletes the folder. */
    @Override
    public void close() throws IOException {
        for (Path link : links) {
            Files.delete(link);
        }
    }
}
