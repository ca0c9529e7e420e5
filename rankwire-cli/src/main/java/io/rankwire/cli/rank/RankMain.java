package io.rankwire.cli.rank;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs a rank's main method, and tells the launcher at once if it throws. The exit would come too late: shutdown hooks
 * and other threads can keep this JVM alive until after its peers have failed for want of it.
 */
public final class RankMain {
    private RankMain() {}

    /** Takes the launcher's socket, this rank, the main class, and then the program's arguments. */
    public static void main(String[] args) throws Throwable {
        try {
            Class<?> mainClass = Class.forName(args[2], false, ClassLoader.getSystemClassLoader());
            MainMethod.of(mainClass).invoke(Arrays.copyOfRange(args, 3, args.length));
        } catch (Throwable thrown) {
            hideOwnFrames(thrown, Collections.newSetFromMap(new IdentityHashMap<>()));
            try {
                CrashReport.of(Integer.parseInt(args[1]), thrown).sendTo(Path.of(args[0]));
                leavePrintingToLauncher();
            } catch (IOException e) {
                thrown.addSuppressed(e);
            }
            throw thrown;
        }
    }

    /** Silences the JVM's own stack trace, but not a handler that the program installed. */
    private static void leavePrintingToLauncher() {
        Thread main = Thread.currentThread();
        if (Thread.getDefaultUncaughtExceptionHandler() == null
                && main.getUncaughtExceptionHandler() instanceof ThreadGroup) {
            main.setUncaughtExceptionHandler((_, _) -> {});
        }
    }

    private static void hideOwnFrames(@Nullable Throwable thrown, Set<Throwable> seen) {
        if (thrown == null || !seen.add(thrown)) {
            return;
        }
        thrown.setStackTrace(Arrays.stream(thrown.getStackTrace())
                .filter(frame -> !frame.getClassName().startsWith(RankMain.class.getPackageName() + "."))
                .toArray(StackTraceElement[]::new));
        hideOwnFrames(thrown.getCause(), seen);
        for (Throwable suppressed : thrown.getSuppressed()) {
            hideOwnFrames(suppressed, seen);
        }
    }
}
