package io.rankwire.cli.rank;

import io.rankwire.RankwireException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Cuts a stack trace down to the program's frames, and the calls that it made to the library. */
final class StackTraces {
    private static final String LAUNCHER = StackTraces.class.getPackageName() + ".";
    private static final Pattern API = Pattern.compile("io\\.rankwire\\.(store\\.)?[^.]+");
    private static final Pattern INTERNAL = Pattern.compile("io\\.rankwire\\.(internal|gloo|cuda)\\..+");

    private StackTraces() {}

    /** Trims an exception, its causes and those that it suppressed. */
    static void trim(Throwable thrown) {
        trim(thrown, Collections.newSetFromMap(new IdentityHashMap<>()));
    }

    private static void trim(@Nullable Throwable thrown, Set<Throwable> seen) {
        if (thrown == null || !seen.add(thrown)) {
            return;
        }
        List<StackTraceElement> frames = withoutLauncher(List.of(thrown.getStackTrace()));
        // Where a bug of the library's threw is what its maintainers need to know.
        int kept = mayBeBug(thrown) ? countAboveProgram(frames) : 0;
        List<StackTraceElement> shown = new ArrayList<>(frames.subList(0, kept));
        shown.addAll(withoutLibrary(frames.subList(kept, frames.size())));
        thrown.setStackTrace(shown.toArray(StackTraceElement[]::new));

        trim(thrown.getCause(), seen);
        for (Throwable suppressed : thrown.getSuppressed()) {
            trim(suppressed, seen);
        }
    }

    /** Returns whether the library never throws this kind on purpose. */
    private static boolean mayBeBug(Throwable thrown) {
        return switch (thrown) {
            case RankwireException _, IllegalArgumentException _, IllegalStateException _, OutOfMemoryError _ -> false;
            default -> thrown instanceof RuntimeException || thrown instanceof Error;
        };
    }

    /** Drops what lies under the main method, with the reflection that loaded its class. */
    private static List<StackTraceElement> withoutLauncher(List<StackTraceElement> frames) {
        if (frames.isEmpty() || !isLauncher(frames.getLast())) {
            return frames;
        }
        int end = frames.size();
        while (end > 0 && (isLauncher(frames.get(end - 1)) || isJdk(frames.get(end - 1)))) {
            end--;
        }
        return frames.subList(0, end);
    }

    private static int countAboveProgram(List<StackTraceElement> frames) {
        return (int) frames.stream().takeWhile(frame -> !isProgram(frame)).count();
    }

    /** Of each call into the library, keeps only the method that the program called. */
    private static List<StackTraceElement> withoutLibrary(List<StackTraceElement> frames) {
        List<StackTraceElement> shown = new ArrayList<>();
        boolean inLibrary = false;
        boolean calledByProgram = false;
        for (StackTraceElement frame : frames.reversed()) {
            if (isProgram(frame)) {
                calledByProgram = true;
                inLibrary = false;
            }
            if (!inLibrary && (!isLibrary(frame) || (calledByProgram && is(API, frame)))) {
                shown.add(frame);
            }
            inLibrary |= isLibrary(frame);
        }
        return shown.reversed();
    }

    private static boolean isProgram(StackTraceElement frame) {
        return !isLibrary(frame) && !isJdk(frame);
    }

    private static boolean isLibrary(StackTraceElement frame) {
        return is(API, frame) || is(INTERNAL, frame);
    }

    private static boolean isLauncher(StackTraceElement frame) {
        return frame.getClassName().startsWith(LAUNCHER);
    }

    private static boolean isJdk(StackTraceElement frame) {
        String module = frame.getModuleName();
        return module != null && (module.startsWith("java.") || module.startsWith("jdk."));
    }

    private static boolean is(Pattern classes, StackTraceElement frame) {
        return classes.matcher(frame.getClassName()).matches();
    }
}
