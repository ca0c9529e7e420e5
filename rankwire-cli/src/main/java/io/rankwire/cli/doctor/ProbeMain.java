package io.rankwire.cli.doctor;

import io.rankwire.DType;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.util.List;

/** The process in which the checks run. It prints each finding at once, so that a crash loses none before it. */
public final class ProbeMain {
    private ProbeMain() {}

    /** Takes the address of the doctor's shared memory, if that has any. */
    public static void main(String[] args) {
        report(Finding.ok("java", Runtime.version() + " on " + System.getProperty("os.name")));
        report(MemoryChecks.nativeAccess());
        report(MemoryChecks.memfd());
        report(MemoryChecks.peerMemory(List.of(args)));
        NetworkChecks.loopback().forEach(ProbeMain::report);
        report(ResourceChecks.cores());
        report(ResourceChecks.memory());
        report(ResourceChecks.explicitCollection());
        report(TokenCheck.token());
        report(message());
        report(GpuChecks.cuda());
        report(GpuChecks.nccl());
    }

    private static void report(Finding finding) {
        System.out.println(finding.toLine());
    }

    private static Finding message() {
        try {
            Rankwire.runLocal(2, world -> {
                try (Tensor tensor = Tensor.full(DType.INT32, world.rank(), 1 << 18)) {
                    int peer = 1 - world.rank();
                    world.sendRecv(tensor, peer, 0, tensor, peer, 0);
                    if (tensor.getLong(tensor.count() - 1) != peer) {
                        throw new IllegalStateException("a tensor arrived with the wrong values");
                    }
                }
            });
            return Finding.ok("messages", "two ranks in one process swapped 1 MiB");
        } catch (RuntimeException | OutOfMemoryError e) {
            return Finding.broken("messages", e.toString(), "Check the RANKWIRE_ variables and the memory limits.");
        }
    }
}
