package io.rankwire.cli.launch.program;

import io.rankwire.Rankwire;
import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.rank.RankMain;
import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Lets ranks start from the CDS archive that the {@code rankwire} script recorded. The script names the file only if it
 * belongs to these jars and this JDK, and if the environment holds no JVM options.
 */
final class StartupCache {
    private static final String FILE_PROPERTY = "rankwire.rankCache";

    /**
     * The options that are known to suit the cache. Some others stop a JVM that is given one, and a JVM that rejects it
     * goes without the JDK's own archive too. A heap near 32 GiB changes the size of references.
     */
    private static final Pattern SUITABLE = Pattern.compile(String.join(
            "|",
            "-D.*",
            "-[ed]s?a(:.*)?",
            "-Xss.*",
            "-Xm[nsx]([12]?\\d{1,4}[mM]|[12]?\\d[gG])",
            "-XX:\\+Use(Serial|Parallel|G1|Shenandoah)GC",
            "-XX:TieredStopAtLevel=[1-4]",
            "-XX:[+-]UsePerfData"));

    private StartupCache() {}

    /**
     * Returns a rank's class path. The cache fits any that starts with Rankwire's jars, so they come first, unless the
     * program brings its own copy of the library.
     */
    static ClassPath classPath(ClassPath program) throws IOException {
        ClassPath ours = ours();
        ClassPath theirs = new ClassPath(program.entries().stream()
                .filter(entry -> !ours.entries().contains(entry))
                .toList());
        try (URLClassLoader loader = theirs.newLoader()) {
            boolean ownCopy = loader.findResource(Rankwire.class.getName().replace('.', '/') + ".class") != null;
            return ownCopy ? program.then(ClassPath.holding(RankMain.class)) : ours.then(theirs);
        }
    }

    /** Returns the options that start a rank from the cache, or none if it may not fit. */
    static List<String> jvmOptions(ClassPath classPath, List<String> otherOptions) {
        String file = System.getProperty(FILE_PROPERTY);
        List<Path> ours = ours().entries();
        if (file == null
                || !classPath.entries().stream().limit(ours.size()).toList().equals(ours)
                || !otherOptions.stream().allMatch(SUITABLE.asMatchPredicate())) {
            return List.of();
        }
        // The cache only saves time, so one that the JVM rejects is no news.
        return List.of("-XX:SharedArchiveFile=" + file, "-Xlog:aot*=off", "-Xlog:cds*=off");
    }

    private static ClassPath ours() {
        return ClassPath.library().then(ClassPath.holding(RankMain.class));
    }
}
