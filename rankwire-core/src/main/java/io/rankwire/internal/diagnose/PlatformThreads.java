package io.rankwire.internal.diagnose;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells the platform threads that can run the program's code from those that cannot. In doubt, a thread can. */
public final class PlatformThreads {
    /** Rankwire's own, and those of the JDK and of an IDE that lie outside the system's thread group. */
    private static final Pattern SERVICES = Pattern.compile("rankwire-.*|DestroyJavaVM|Common-Cleaner|Cleaner-\\d+"
            + "|process reaper.*|\\w*-?Poller|Keep-Alive-Timer|JFR .*|Monitor Ctrl-Break");

    private static final String COMMON_POOL = "ForkJoinPool.commonPool-";

    private PlatformThreads() {}

    static List<Thread> all() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        for (int room = 2 * root.activeCount() + 8; ; room *= 2) {
            Thread[] threads = new Thread[room];
            int count = root.enumerate(threads);
            if (count < room) {
                return Arrays.asList(threads).subList(0, count);
            }
        }
    }

    public static Stream<Thread> ofProgram() {
        return all().stream().filter(thread -> !isService(thread));
    }

    private static boolean isService(Thread thread) {
        ThreadGroup group = thread.getThreadGroup();
        return group == null
                || group.getParent() == null
                || servesVirtualThreads(thread)
                || SERVICES.matcher(thread.getName()).matches();
    }

    /** One such thread lives from the first virtual thread on. */
    static boolean servesVirtualThreads(Thread thread) {
        ThreadGroup group = thread.getThreadGroup();
        return thread.getName().equals("VirtualThread-unblocker")
                || (group != null && group.getName().equals("CarrierThreads"));
    }

    public static boolean isInCommonPool(Thread thread) {
        return thread.getName().startsWith(COMMON_POOL);
    }

    /** Returns whether a thread does nothing until another gives its pool a task. */
    public static boolean isIdleInPool(Thread thread) {
        Thread.State state = thread.getState();
        if (thread.isVirtual() || (state != Thread.State.WAITING && state != Thread.State.TIMED_WAITING)) {
            return false;
        }
        if (thread.getName().equals(COMMON_POOL + "delayScheduler")) {
            return ForkJoinPool.commonPool().getDelayedTaskCount() == 0;
        }
        List<String> frames = Arrays.stream(thread.getStackTrace())
                .map(frame -> frame.getClassName().replace("java.util.concurrent.", "") + "." + frame.getMethodName())
                .toList();
        boolean hasTimer =
                state == Thread.State.TIMED_WAITING && frames.stream().anyMatch(frame -> frame.contains("Delay"));
        return frames.contains("ForkJoinPool.awaitWork")
                || (frames.contains("ThreadPoolExecutor.getTask") && !hasTimer);
    }
}
