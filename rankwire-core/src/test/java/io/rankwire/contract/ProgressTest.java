package io.rankwire.contract;

import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.P2POp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Scenario;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Clause 5: non-blocking calls never wait, and transfers advance by themselves. */
class ProgressTest {
    @BetweenProcesses
    void theFirstCallsReturnWhileThePeerIsFrozen(Transport transport) {
        Cue started = new Cue(2);
        Cue frozen = new Cue();
        Cue posted = new Cue();
        int count = 2_000;
        Scenario scenario = world -> {
            started.give();
            if (world.rank() == 1) {
                posted.await();
                Noise.check(world.recvNew(0, 1).tensor(), 1);
                for (int i = 0; i < count; i++) {
                    Noise.check(world.recvNew(0, 2).tensor(), i);
                }
                world.send(number(3), 0, 3);
                world.barrier();
                return;
            }
            frozen.await();
            List<Request> requests = new ArrayList<>(List.of(world.isend(Noise.of(32 * MIB, 1), 1, 1)));
            for (int i = 0; i < count; i++) {
                requests.addAll(world.batch(List.of(P2POp.send(Noise.of(8_000, i), 1, 2))));
            }
            requests.add(world.irecv(slot(), 1, 3));
            requests.add(world.barrierAsync());
            posted.give();
            Request.awaitAll(requests);
        };
        try (Job job = Job.start(transport, 2, Tuning.DEFAULTS, scenario)) {
            started.await();
            job.freeze(1);
            frozen.give();
            posted.await();
            job.thaw(1);
            job.awaitSuccess();
        }
    }

    @OnEveryTransport
    void postingNeedsNeitherThePeerNorBudget(Transport transport) {
        Cue posted = new Cue();
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                List<Request> sends = SIZES.stream()
                        .map(size -> world.isend(Noise.of(size, size), 1))
                        .toList();
                posted.give();
                Request.awaitAll(sends);
                return;
            }
            posted.await();
            SIZES.forEach(size -> Noise.check(world.recvNew(0).tensor(), size));
        });
    }

    @OnEveryTransport
    void droppedRequestsRunWhileNobodyCallsTheLibrary(Transport transport) {
        Cue arrived = new Cue(2);
        transport.run(2, world -> {
            byte[] expected = Noise.of(LARGE, next(world)).toByteArray();
            byte[] in = new byte[LARGE];
            Tensor out =
                    Noise.fill(world.rank() == 0 ? Noise.blank(LARGE) : Tensor.wrap(new byte[LARGE]), world.rank());
            world.isend(out, next(world));
            world.irecv(Tensor.wrap(in), next(world));
            System.gc();
            Poll.until("the bytes to arrive", () -> Arrays.equals(in, expected));
            arrived.give();
            arrived.await();
        });
    }

    @OnEveryTransport
    void isDoneTurnsTrueWithoutAWait(Transport transport) {
        transport.run(2, world -> {
            for (int size : SIZES) {
                Tensor in = Noise.blank(size);
                Request receive = world.irecv(in, next(world));
                assertThat(receive.isDone()).isFalse();
                world.barrier();
                Request send = world.isend(Noise.of(size, world.rank()), next(world));
                Poll.until("both requests", () -> send.isDone() && receive.isDone());
                Noise.check(in, next(world));
            }
        });
    }

    @OnEveryTransport
    void anExchangeWorksInAnyOrderOfPostingAndWaiting(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int size : SIZES) {
                for (int orders = 0; orders < 16; orders++) {
                    int order = orders >> (2 * world.rank());
                    Tensor in = Noise.blank(size);
                    Tensor out = Noise.of(size, orders + world.rank());
                    List<Request> requests = (order & 1) == 0
                            ? List.of(world.isend(out, next(world)), world.irecv(in, next(world)))
                            : List.of(world.irecv(in, next(world)), world.isend(out, next(world)));
                    ((order & 2) == 0 ? requests : requests.reversed()).forEach(Request::await);
                    Noise.check(in, orders + next(world));
                    in.close();
                    out.close();
                }
            }
        });
    }
}
