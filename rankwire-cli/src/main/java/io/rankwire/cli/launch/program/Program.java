package io.rankwire.cli.launch.program;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.rank.MainMethod;
import io.rankwire.cli.rank.RankMain;
import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import org.jspecify.annotations.Nullable;

/**
 * A Java program that is ready to start. Resolving it finds the mistakes that every rank would otherwise report.
 *
 * @param classPath all that its ranks need
 * @param jvmOptions what a jar's manifest asks of the JVM
 */
public record Program(String mainClass, ClassPath classPath, List<String> jvmOptions) {
    /** Checks what this node's ranks run, and returns the Java programs among it. Sources compile into the folder. */
    public static Map<Segment, Program> resolveAll(Job job, Path folder) throws IOException {
        IdentityHashMap<Segment, Program> programs = new IdentityHashMap<>();
        for (Segment segment : job.localSegments()) {
            if (programs.containsKey(segment)) {
                continue;
            }
            if (segment.isJava()) {
                programs.put(segment, resolve(segment, folder.resolve(Integer.toString(programs.size()))));
            } else {
                Executable.check(segment);
            }
        }
        return programs;
    }

    /** Returns the command line of a rank's JVM, up to the arguments of {@link RankMain}. */
    public List<String> command(List<String> moreOptions) {
        List<String> options = new ArrayList<>(jvmOptions);
        options.addAll(moreOptions);
        options.addAll(0, StartupCache.jvmOptions(classPath, options));
        return JvmCommand.of(options, classPath, RankMain.class);
    }

    private static Program resolve(Segment segment, Path classes) throws IOException {
        String name = segment.program();
        ClassPath libraries = segment.classPath().then(ClassPath.library());
        if (name.endsWith(".java")) {
            var compiled = SourceCompiler.compile(existing(name), libraries, segment.jvmOptions(), classes);
            return firstLaunchable(
                    compiled.candidates(), ClassPath.of(classes).then(libraries).then(compiled.resources()), List.of());
        }
        if (name.endsWith(".jar")) {
            return ofJar(existing(name), libraries);
        }
        return firstLaunchable(List.of(name), libraries, List.of());
    }

    private static Path existing(String name) {
        Path file = Path.of(name);
        if (!Files.isRegularFile(file)) {
            throw new LaunchException(
                    "program " + name + " not found; check the path (looked for " + file.toAbsolutePath() + ")");
        }
        return file;
    }

    private static Program ofJar(Path jar, ClassPath libraries) throws IOException {
        Attributes manifest = manifestOf(jar);
        String mainClass = manifest.getValue(Attributes.Name.MAIN_CLASS);
        if (mainClass == null) {
            throw new LaunchException(
                    jar + " has no Main-Class in its manifest; name the class with -cp " + jar + " MainClass");
        }
        // The JVM honours these under -jar only, and ranks start from the class path.
        List<String> options = new ArrayList<>();
        for (String attribute : List.of("Add-Exports", "Add-Opens")) {
            String packages = manifest.getValue(attribute);
            if (packages != null && !packages.isBlank()) {
                for (String name : packages.strip().split("\\s+", -1)) {
                    options.add("--" + attribute.toLowerCase(Locale.ROOT) + "=" + name + "=ALL-UNNAMED");
                }
            }
        }
        return firstLaunchable(List.of(mainClass.strip()), ClassPath.of(jar).then(libraries), options);
    }

    private static Attributes manifestOf(Path jar) {
        try (JarFile file = new JarFile(jar.toFile())) {
            Manifest manifest = file.getManifest();
            return manifest == null ? new Attributes() : manifest.getMainAttributes();
        } catch (IOException e) {
            throw new LaunchException("cannot read " + jar + " as a jar (" + e.getMessage() + "); build it again", e);
        }
    }

    private static Program firstLaunchable(List<String> candidates, ClassPath classPath, List<String> jvmOptions)
            throws IOException {
        List<String> obstacles = new ArrayList<>();
        for (String candidate : candidates) {
            String obstacle = obstacleTo(candidate, classPath);
            if (obstacle == null) {
                return new Program(candidate, StartupCache.classPath(classPath), jvmOptions);
            }
            obstacles.add(obstacle);
        }
        throw new LaunchException(obstacles.getFirst());
    }

    private static @Nullable String obstacleTo(String mainClass, ClassPath classPath) throws IOException {
        try (URLClassLoader loader = classPath.newLoader()) {
            MainMethod.of(Class.forName(mainClass, false, loader));
            return null;
        } catch (ClassNotFoundException e) {
            return "class " + mainClass + " not found in " + classPath + "; check -cp and the class's package";
        } catch (NoSuchMethodException e) {
            return e.getMessage();
        } catch (LinkageError e) {
            // It may yet link under the ranks' JVM options, such as --enable-preview. If not, they say why.
            return null;
        }
    }
}
