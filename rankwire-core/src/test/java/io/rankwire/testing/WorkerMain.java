package io.rankwire.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * The program of a worker JVM. It runs the assignments that arrive on its standard input. The thread that reads them is in the JVM's own thread group, since
 * deadlock detection counts any other as one that might still send.
 */
final class WorkerMain {
    static final String DUMP = "dump";
    static final String READY = "@@worker ready";
    static final String PASSED = "@@worker passed";
    static final String FAILED = "@@worker failed";
    static final String DUMPED = "@@worker dumped";

    private WorkerMain() {}

    public static void main(String[] args) throws InterruptedException {
        BlockingQueue<String> assignments = new LinkedBlockingQueue<>();
        Thread.ofPlatform()
                .group(Thread.currentThread().getThreadGroup().getParent())
                .daemon()
                .name("worker-input")
                .start(() -> listen(assignments));
        System.out.println(READY);
        while (run(assignments.take())) {
            System.out.println(PASSED);
        }
    }

    /** The input ends when the test JVM does, however it dies. */
    private static void listen(BlockingQueue<String> assignments) {
        try (BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                if (line.equals(DUMP)) {
                    System.out.println(Threads.dump() + DUMPED);
                } else {
                    assignments.add(line);
                }
            }
        } catch (IOException e) {
            System.out.println("lost the test JVM: " + e);
        }
        Runtime.getRuntime().halt(1);
    }

    private static boolean run(String line) {
        ProcessGroup world = null;
        try {
            Assignment assignment = Assignment.decode(line);
            world = Rankwire.init(assignment.options());
            assignment.scenario().run(world);
            world.close();
            checkNoThreadIsLeft();
            return true;
        } catch (Throwable e) {
            e.printStackTrace(System.out);
            System.out.println(FAILED);
            if (world != null) {
                world.abort(e);
            }
            return false;
        }
    }

    /** A thread left behind would hide the deadlocks of the next scenario. */
    private static void checkNoThreadIsLeft() throws InterruptedException {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (!thread.isDaemon() && !thread.equals(Thread.currentThread()) && !thread.join(Duration.ofSeconds(5))) {
                throw new AssertionError("the scenario left " + thread + " running");
            }
        }
    }
}
