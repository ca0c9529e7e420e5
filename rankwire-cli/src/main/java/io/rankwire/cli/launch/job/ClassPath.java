package io.rankwire.cli.launch.job;

import static java.util.stream.Collectors.joining;

import io.rankwire.RankwireException;
import java.io.File;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A list of jars and folders. A wildcard that has matched nothing stays in it, for errors to show. */
public record ClassPath(List<Path> entries) {
    /** The jar of a module that the core finds through ServiceLoader. */
    private static final Pattern BACKEND = Pattern.compile(".*/rankwire-(gloo|cuda)-[^/]*\\.jar");

    /** Returns the core and its backends. It leaves out the command and its dependencies. */
    public static ClassPath library() {
        List<Path> backends = parse(System.getProperty("java.class.path")).entries.stream()
                .map(Path::toAbsolutePath)
                .filter(entry -> BACKEND.matcher(entry.toString()).matches())
                .sorted()
                .toList();
        return holding(RankwireException.class).then(new ClassPath(backends));
    }

    /** Reads a class path as {@code java -cp} does, where {@code dir/*} stands for the jars in a folder. */
    public static ClassPath parse(String text) {
        List<Path> entries = new ArrayList<>();
        if (!text.isEmpty()) {
            for (String entry : text.split(File.pathSeparator, -1)) {
                Path path = Path.of(entry.isEmpty() ? "." : entry);
                List<Path> jars =
                        path.endsWith("*") ? jarsIn(path.resolveSibling(".").normalize()) : List.of();
                entries.addAll(jars.isEmpty() ? List.of(path) : jars);
            }
        }
        return new ClassPath(List.copyOf(entries));
    }

    public static ClassPath of(Path entry) {
        return new ClassPath(List.of(entry));
    }

    /** Returns the jar or folder that a class came from. */
    public static ClassPath holding(Class<?> type) {
        try {
            return of(Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI()));
        } catch (URISyntaxException e) {
            throw new IllegalStateException("cannot tell where " + type + " was loaded from", e);
        }
    }

    private static List<Path> jarsIn(Path folder) {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> file.toString().toLowerCase(Locale.ROOT).endsWith(".jar"))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new LaunchException("cannot list " + folder + " for the class path: " + e, e);
        }
    }

    public ClassPath then(ClassPath more) {
        return new ClassPath(
                Stream.concat(entries.stream(), more.entries.stream()).toList());
    }

    /** Returns a loader that, like a rank, sees none of the launcher's classes. */
    public URLClassLoader newLoader() throws MalformedURLException {
        URL[] urls = new URL[entries.size()];
        for (int i = 0; i < urls.length; i++) {
            urls[i] = entries.get(i).toUri().toURL();
        }
        return new URLClassLoader(urls, ClassLoader.getPlatformClassLoader());
    }

    @Override
    public String toString() {
        return entries.stream().map(Path::toString).collect(joining(File.pathSeparator));
    }
}
