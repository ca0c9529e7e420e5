package io.rankwire.cli.rank;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Runs a rank's main method, and tells the launcher at once if it throws. The exit would come too late: shutdown hooks
 * and other threads can keep this JVM alive until after its peers have failed for want of it.
 */
public final class RankMain {
    /** Prints what ends a thread as the JVM would, but without the library's frames. */
    private static final class TrimmingHandler implements Thread.UncaughtExceptionHandler {
        @Override
        public void uncaughtException(Thread thread, Throwable thrown) {
            StackTraces.trim(thrown);
            System.err.print("Exception in thread \"" + thread.getName() + "\" ");
            thrown.printStackTrace(System.err);
        }
    }

    private RankMain() {}

    /** Takes the launcher's socket, this rank, the main class, and then the program's arguments. */
    public static void main(String[] args) throws Throwable {
        // An agent may have installed one.
        if (Thread.getDefaultUncaughtExceptionHandler() == null) {
            Thread.setDefaultUncaughtExceptionHandler(new TrimmingHandler());
        }
        try {
            Class<?> mainClass = Class.forName(args[2], false, ClassLoader.getSystemClassLoader());
            MainMethod.of(mainClass).invoke(Arrays.copyOfRange(args, 3, args.length));
        } catch (Throwable thrown) {
            StackTraces.trim(thrown);
            try {
                CrashReport.of(Integer.parseInt(args[1]), thrown).sendTo(Path.of(args[0]));
                leavePrintingToLauncher();
            } catch (IOException e) {
                thrown.addSuppressed(e);
            }
            throw thrown;
        }
    }

    /** Keeps the main thread from printing the stack trace too, but leaves a handler that the program installed. */
    private static void leavePrintingToLauncher() {
        Thread main = Thread.currentThread();
        if (Thread.getDefaultUncaughtExceptionHandler() instanceof TrimmingHandler
                && main.getUncaughtExceptionHandler() instanceof ThreadGroup) {
            main.setUncaughtExceptionHandler((_, _) -> {});
        }
    }
}
