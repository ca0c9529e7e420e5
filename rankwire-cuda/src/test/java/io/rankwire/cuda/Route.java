package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.testing.Job;
import io.rankwire.testing.Scenario;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import io.rankwire.testing.Warnings;
import java.io.Serializable;

/** The ways in which bytes get from one GPU to another. */
enum Route {
    THREADS(Transport.LOCAL, "rankwire"),
    IPC(Transport.SHM, "rankwire"),
    STAGED(Transport.TCP, "rankwire"),
    NCCL(Transport.SHM, "nccl"),
    GLOO(Transport.TCP, "gloo");

    /** The most ranks that a test on a real GPU has. */
    static final int MAX_RANKS = 3;

    /** What each rank runs, on its own device. */
    @FunctionalInterface
    interface Program extends Serializable {
        void run(ProcessGroup world, Device device) throws Exception;
    }

    private final Transport transport;
    private final String backend;

    Route(Transport transport, String backend) {
        this.transport = transport;
        this.backend = backend;
    }

    void run(int ranks, Program program) {
        run(ranks, Tuning.DEFAULTS, program);
    }

    /** Also fails if the route was given up for staging, which would hide a fault in it. */
    void run(int ranks, Tuning tuning, Program program) {
        runWithFallbacks(ranks, tuning, (world, device) -> {
            Warnings warnings = Warnings.fromNow();
            program.run(world, device);
            assertThat(warnings.containing("through the host")).isEmpty();
        });
    }

    void runWithFallbacks(int ranks, Tuning tuning, Program program) {
        Doubles.provide();
        transport.run(ranks, tuned(tuning), scenario(program));
    }

    /** Starts ranks on JVMs of their own. */
    Job start(int ranks, Program program) {
        Doubles.provide();
        return Job.start(transport, ranks, tuned(Tuning.DEFAULTS), scenario(program));
    }

    private Tuning tuned(Tuning tuning) {
        String name = backend;
        return options -> tuning.apply(options).backend(name);
    }

    private static Scenario scenario(Program program) {
        return world -> {
            if (Device.cudaCount() < MAX_RANKS) {
                // NCCL lets ranks share a GPU only if it takes them for different hosts.
                Native.setenv(
                        "NCCL_HOSTID", Long.toString(ProcessHandle.current().pid()));
            }
            program.run(world, Device.cuda(world));
        };
    }
}
