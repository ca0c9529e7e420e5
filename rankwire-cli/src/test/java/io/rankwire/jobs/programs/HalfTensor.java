package io.rankwire.jobs.programs;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.rankwire.DType;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.VarHandle;
import java.time.Duration;

/**
 * Loses a sender in the very middle of a tensor. Rank 1 watches the bytes arrive and freezes rank 0; if the transfer
 * finishes all the same, it lets rank 0 go on and tries again. The arguments are an {@link Activity}, and KILL or STOP.
 */
public final class HalfTensor {
    private static final int COUNT = 8 << 20;
    private static final int SIGKILL = 9;
    private static final int SIGCONT = 18;
    private static final int SIGSTOP = 19;

    /** Starting a kill command would take longer than the transfer. */
    @SuppressWarnings("restricted")
    private static final MethodHandle KILL = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("kill"),
                    FunctionDescriptor.ofVoid(JAVA_INT, JAVA_INT));

    private HalfTensor() {}

    public static void main(String[] args) throws Throwable {
        Tensor tensor = Activity.valueOf(args[0]) == Activity.MAPPED
                ? Tensor.zeros(DType.INT32, COUNT)
                : Tensor.wrap(new int[COUNT]);
        try (ProcessGroup world = Rankwire.init()) {
            if (world.rank() == 0) {
                world.send(
                        Tensor.full(
                                DType.INT32, (double) ProcessHandle.current().pid(), 1),
                        1);
                for (int round = 1; ; round++) {
                    tensor.fill(round);
                    world.recvNew(1);
                    world.send(tensor, 1);
                }
            }
            int sender = (int) world.recvNew(0).tensor().getLong(0);
            Request stuck = freezeMidway(world, tensor, sender);
            if (args[1].equals("KILL")) {
                KILL.invokeExact(sender, SIGKILL);
            }
            try {
                stuck.await();
                System.out.println("the receive succeeded");
            } catch (PeerLostException loss) {
                Cues.reportLoss(loss);
            }
            read(tensor);
            read(tensor);
            tensor.fill(-1);
            if (args[1].equals("STOP")) {
                // The sender finishes the write that it was in, and then finds itself given up.
                KILL.invokeExact(sender, SIGCONT);
                Thread.sleep(500);
            }
            Checked.expect(tensor, -1);
            read(tensor);
        }
    }

    private static Request freezeMidway(ProcessGroup world, Tensor tensor, int sender) throws Throwable {
        MemorySegment unguarded = tensor.readOnlySegment();
        for (int round = 1; ; round++) {
            Request received = world.irecv(tensor, 0);
            world.send(Tensor.zeros(DType.INT32, 1), 0);
            // Whether the bytes are streamed or both ends copy, it is the sender that starts at the front.
            while (unguarded.get(JAVA_INT, 0) != round) {
                VarHandle.acquireFence();
                Thread.sleep(Duration.ofNanos(50_000));
            }
            KILL.invokeExact(sender, SIGSTOP);
            if (!received.await(Duration.ofMillis(700))) {
                return received;
            }
            Checked.expect(tensor, round);
            KILL.invokeExact(sender, SIGCONT);
        }
    }

    private static void read(Tensor tensor) {
        try {
            System.out.println("read " + tensor.getLong(0));
        } catch (RankwireException halfWritten) {
            System.out.println("the read threw");
        }
    }
}
