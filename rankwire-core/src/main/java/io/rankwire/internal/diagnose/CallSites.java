package io.rankwire.internal.diagnose;

import java.util.Set;

/** Finds the line of the program at which a thread is waiting. */
public final class CallSites {
    /** The classes of the API that are on the stack of a wait. */
    private static final Set<String> FRONT_DOOR = Set.of(
            "io.rankwire.Blobs",
            "io.rankwire.CollectiveCalls",
            "io.rankwire.Group",
            "io.rankwire.NewTensorRequest",
            "io.rankwire.ProcessGroup",
            "io.rankwire.Request",
            "io.rankwire.Requests",
            "io.rankwire.Tensor",
            "io.rankwire.Unconfined");

    private CallSites() {}

    /** Returns text such as {@code Ring.java:14}, or nothing if the stack does not tell. */
    public static String of(Thread thread) {
        for (StackTraceElement frame : thread.getStackTrace()) {
            String type = frame.getClassName();
            boolean ours = type.startsWith("io.rankwire.internal.") || FRONT_DOOR.contains(type);
            if (!ours && !type.startsWith("java.") && !type.startsWith("jdk.")) {
                return frame.getFileName() == null || frame.getLineNumber() < 0
                        ? type + "." + frame.getMethodName()
                        : frame.getFileName() + ":" + frame.getLineNumber();
            }
        }
        return "";
    }
}
