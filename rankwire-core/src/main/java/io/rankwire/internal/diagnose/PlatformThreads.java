package io.rankwire.internal.diagnose;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells the platform threads that can run the program's code from those that cannot. In doubt, a thread can. */
public final class PlatformThreads {
    /** The JDK's that run no code of the program's, by their names. */
    private static final Pattern JDK_SERVICES =
            Pattern.compile("Common-Cleaner|Cleaner-\\d+|\\w*-?Poller|Keep-Alive-Timer");

    /** Those that are ordinary threads in the program's group. The last is IntelliJ's. */
    private static final Set<String> TOOLS = Set.of(
            "DestroyJavaVM",
            "JFR Recorder Thread",
            "JFR Periodic Tasks",
            "JFR Recording Scheduler",
            "JFR Shutdown Hook",
            "Monitor Ctrl-Break");

    private static final Pattern OWN_FRAME = Pattern.compile("io\\.rankwire\\.(internal|store|gloo|cuda|cli)\\.");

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

    /** Returns those that pass a test. That comes first, as ranks in one JVM would otherwise all take each other's stack traces. */
    public static Stream<Thread> ofProgram(Predicate<Thread> wanted) {
        return all().stream().filter(thread -> wanted.test(thread) && !isService(thread));
    }

    private static boolean isService(Thread thread) {
        ThreadGroup group = thread.getThreadGroup();
        return group == null
                || group.getParent() == null
                || servesVirtualThreads(thread)
                || TOOLS.contains(thread.getName())
                || (group.getName().equals("InnocuousThreadGroup")
                        && JDK_SERVICES.matcher(thread.getName()).matches())
                || isOwn(
                        thread.getName(),
                        () -> Stream.of(thread.getStackTrace())
                                .map(StackTraceElement::toString)
                                .toList());
    }

    /** Returns whether a thread is Rankwire's, and does not merely have such a name. Its frames come innermost first. */
    static boolean isOwn(String name, Supplier<List<String>> frames) {
        return name.startsWith("rankwire-")
                && frames.get().reversed().stream()
                        .filter(frame -> frame.contains("(") && !frame.contains("java.base/"))
                        .limit(1)
                        .allMatch(frame -> OWN_FRAME.matcher(frame).find());
    }

    /** One such thread lives from the first virtual thread on. */
    static boolean servesVirtualThreads(Thread thread) {
        ThreadGroup group = thread.getThreadGroup();
        return thread.getName().equals("VirtualThread-unblocker")
                || (group != null && group.getName().equals("CarrierThreads"));
    }

    /** Such a thread has the group that all virtual threads share, so nothing tells whose it is. */
    public static boolean descendsFromAVirtualThread(Thread thread) {
        ThreadGroup group = thread.getThreadGroup();
        return group != null && group.getName().equals("VirtualThreads");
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
