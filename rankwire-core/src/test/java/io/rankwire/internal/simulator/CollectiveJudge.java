package io.rankwire.internal.simulator;

import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.type.Operator;
import java.util.ArrayList;
import java.util.List;

/** The model of one group's collectives. It knows which calls belong together, and nothing of the algorithms. */
final class CollectiveJudge {
    private final Simulation sim;
    private final int group;
    private final List<Integer> members;
    private final List<List<Call>> callsByRank = new ArrayList<>();
    /** From these numbers on, a collective may fail, and must not be left waiting. */
    private long mayFailFrom = Long.MAX_VALUE;

    private long mustEndFrom = Long.MAX_VALUE;

    CollectiveJudge(Simulation sim, int group) {
        this.sim = sim;
        this.group = group;
        this.members = sim.script.groups().get(group);
        for (int rank = 0; rank < sim.script.ranks(); rank++) {
            callsByRank.add(new ArrayList<>());
        }
    }

    /** The only place where the simulator touches the collectives' code. */
    Operation begin(Call call, Communicator communicator) {
        List<Call> calls = callsByRank.get(call.rank);
        call.number = calls.size();
        calls.add(call);
        // The tensors here are small, so most must be kept out of the agreement to reach the later rounds.
        Algorithms algorithms = new Algorithms(communicator, 64);
        return call.step.kind() == Step.Kind.BARRIER
                ? algorithms.barrier(call.step.blocking()).begin()
                : algorithms
                        .allReduce(call.tensor.region, Operator.SUM, call.step.blocking())
                        .begin();
    }

    void onWithdrawn(Call call) {
        mayFailFrom = Math.min(mayFailFrom, call.number);
    }

    void onClosed(int rank) {
        if (members.contains(rank)) {
            List<Call> calls = callsByRank.get(rank);
            int finished = 0;
            while (finished < calls.size() && calls.get(finished).ended) {
                finished++;
            }
            mayFailFrom = Math.min(mayFailFrom, finished);
        }
    }

    private Call twin(Call call, int member) {
        List<Call> calls = callsByRank.get(member);
        return call.number < calls.size() ? calls.get((int) call.number) : null;
    }

    /** Returns a bit for each member that has not made this call yet. */
    int absent(Call call) {
        int absent = 0;
        for (int member : members) {
            absent |= twin(call, member) == null ? 1 << member : 0;
        }
        return absent;
    }

    /** Returns a bit for each member on which this call has failed. */
    int failed(Call call) {
        int failed = 0;
        for (int member : members) {
            Call twin = twin(call, member);
            failed |= twin != null && twin.hasFailed() ? 1 << member : 0;
        }
        return failed;
    }

    private boolean isDisputed(Call call) {
        for (int member : members) {
            Call twin = twin(call, member);
            if (twin != null
                    && (twin.step.kind() != call.step.kind()
                            || (call.tensor != null && !twin.step.layout().fits(call.step.layout())))) {
                return true;
            }
        }
        return false;
    }

    void onEnded(Call call) {
        Failure error = call.operation.error();
        if (error == null) {
            sim.saw("collective");
            call.require(absent(call) == 0 && !isDisputed(call), "succeeded before all had made the same call");
            checkSums(call);
        } else if (error instanceof Failure.Mismatch) {
            sim.saw("collective mismatch");
            call.require(isDisputed(call), "reported a mismatch where there is none");
            call.require(call.tensor == null || call.tensor.isIntact(), "changed its tensor despite a mismatch");
        } else {
            sim.saw("collective failed");
            boolean loss = members.stream().anyMatch(member -> sim.ranks[member].faulty);
            call.require(loss || call.number >= mayFailFrom, "failed, although every member does its part");
            if (error.equals(call.withdrawal) && !loss) {
                mustEndFrom = Math.min(mustEndFrom, call.number);
            }
        }
        if (call.tensor != null) {
            call.tensor.overwrite(sim.random);
        }
    }

    private void checkSums(Call call) {
        for (long i = 0; call.tensor != null && i < call.tensor.region.count(); i++) {
            int sum = 0;
            for (int member : members) {
                sum += SimTensor.intAt(twin(call, member).window, i);
            }
            call.require(call.tensor.intAt(i) == sum, "has a wrong sum");
        }
    }

    /** Checks a collective that is pending although nothing has moved for a while. */
    void checkPending(Call call) {
        Mailbox mailbox = sim.ranks[call.rank].mailbox;
        call.require((absent(call) & mailbox.remaining(group)) != 0, "hangs, although no member is still to call it");
        call.require(call.number < mustEndFrom, "outlives an interrupt");
        for (int member : members) {
            call.require(!sim.ranks[call.rank].sawDie(member, group), "outlives the death of a member");
        }
    }
}
