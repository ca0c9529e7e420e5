package io.rankwire.internal.diagnose;

import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the line of the program at which a thread is waiting. */
public final class CallSites {
    /** The classes of the API that are on the stack of a wait. */
    private static final Pattern API = Pattern.compile(
            "io\\.rankwire\\.(Blobs|CollectiveCalls|CompositeCalls|Device|Exceptions|Group"
                    + "|NewTensorRequest|OperationRequest|ProcessGroup|Rankwire|Requests?|Tensor|Unconfined|Valued?Request)");

    private CallSites() {}

    /** Returns text such as {@code Ring.java:14}, or nothing if the stack does not tell. */
    public static String of(Thread thread) {
        return first(Arrays.stream(thread.getStackTrace()));
    }

    /** Like {@link #of}, and walks the stack no further than it has to. */
    public static String ofCurrentThread() {
        return StackWalker.getInstance().walk(frames -> first(frames.map(StackWalker.StackFrame::toStackTraceElement)));
    }

    private static String first(Stream<StackTraceElement> frames) {
        return frames.filter(frame -> !isOurs(frame)
                        && !frame.getClassName().startsWith("java.")
                        && !frame.getClassName().startsWith("jdk."))
                .findFirst()
                .map(frame -> frame.getFileName() == null || frame.getLineNumber() < 0
                        ? frame.getClassName() + "." + frame.getMethodName()
                        : frame.getFileName() + ":" + frame.getLineNumber())
                .orElse("");
    }

    /** Drops the library's frames from the top of a stack trace, except for the method that the program called. */
    public static StackTraceElement[] fromEntry(StackTraceElement[] trace) {
        int entry = 0;
        while (entry + 1 < trace.length && isOurs(trace[entry + 1])) {
            entry++;
        }
        return Arrays.copyOfRange(trace, entry, trace.length);
    }

    private static boolean isOurs(StackTraceElement frame) {
        return frame.getClassName().startsWith("io.rankwire.internal.")
                || frame.getClassName().startsWith("io.rankwire.gloo.internal.")
                || API.matcher(frame.getClassName()).matches();
    }
}
