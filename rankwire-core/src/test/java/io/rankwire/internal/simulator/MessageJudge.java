package io.rankwire.internal.simulator;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.AllocatingReceive;
import io.rankwire.internal.p2p.Receive;
import io.rankwire.internal.p2p.Result;
import java.util.Arrays;

/** Holds each send, receive and probe against the {@link Mailbox}es: how it ended, or why it has not. */
final class MessageJudge {
    private final Simulation sim;

    MessageJudge(Simulation sim) {
        this.sim = sim;
    }

    void onSendEnded(Call send) {
        Failure error = send.operation.error();
        int to = send.step.peer();
        if (error == null) {
            send.require(send.written, "succeeded without being sent");
            send.require(!send.doomed, "succeeded, although its receiver was known to have left");
        } else if (error.equals(send.withdrawal) || send.lostItsMemory()) {
            sim.saw(
                    send.lostItsMemory()
                            ? "send lost its memory"
                            : send.match == null ? "send withdrawn" : "matched send withdrawn");
            send.require(!hasReceived(send.match), "was withdrawn after it had been received");
        } else if (!sim.ranks[send.rank].aborted) {
            requireLoss(send, to);
            boolean refused = sim.ranks[to].mailbox.hasClosed(send.step.group()) && !wasWanted(send);
            send.require(refused || sim.mayLose(send.rank, to), "failed, although its receiver would take it");
        }
        if (!send.lentTensor) {
            send.require(send.tensor.isIntact(), "changed its tensor");
            // The program may reuse the tensor now, so a peer that still reads it must get caught.
            send.tensor.overwrite(sim.random);
        }
    }

    private static boolean hasReceived(Call receive) {
        return receive != null && receive.operation.hasEnded() && !receive.hasFailed();
    }

    private static boolean wasWanted(Call send) {
        return send.match != null && fits(send.match, send);
    }

    private static boolean fits(Call receive, Call send) {
        return receive.tensor == null || receive.step.layout().fits(send.step.layout());
    }

    void onReceiveEnded(Call receive) {
        Failure error = receive.operation.error();
        Call send = receive.match;
        if (error == null) {
            receive.require(send != null, "succeeded with no message to match");
            checkSuccess(receive, send);
        } else if (send == null) {
            checkUnmatchedFailure(receive, error);
        } else if (!fits(receive, send)) {
            sim.saw("mismatch");
            receive.require(error instanceof Failure.Mismatch, "did not report a mismatch");
        } else if (receive.lostItsMemory()) {
            sim.saw("receive lost its memory");
        } else {
            sim.saw("receive failed midway");
            receive.require(!receive.step.isProbe() && !send.delivered, "failed, although its message had come");
            if (send.withdrawal == null && !send.lostItsMemory() && !sim.ranks[receive.rank].aborted) {
                requireLoss(receive, send.rank);
                receive.require(sim.mayLose(receive.rank, send.rank), "lost a sender that is well");
            }
            if (receive.tensor != null && !receive.tensor.isIntact()) {
                receive.require(receive.tensor.region.state().startsWith("failed"), "left half a tensor readable");
                receive.tensor.window = SimTensor.UNKNOWN;
            }
        }
        receive.require(receive.tensor == null || receive.tensor.isIntact(), "left the wrong bytes in its tensor");
    }

    private void checkSuccess(Call receive, Call send) {
        Result status = receive.operation.result();
        Layout layout = send.step.layout();
        receive.require(
                status.source() == sim.rankIn(receive.step.group(), send.rank)
                        && status.tag() == send.step.tag()
                        && status.dtype() == layout.dtype()
                        && Arrays.equals(status.shape(), layout.shape()),
                "matched another message");
        if (receive.step.isProbe()) {
            sim.saw("probe answered");
            return;
        }
        sim.saw(receive.step.peer() == Receive.ANY ? "wildcard received" : "received");
        receive.require(fits(receive, send), "took a message that does not fit");
        receive.require(
                !send.lostItsMemory() && (send.withdrawal == null || !send.withdrawal.equals(send.operation.error())),
                "succeeded, although its send was withdrawn");
        if (receive.tensor != null) {
            receive.tensor.window = send.window;
        } else {
            Region made = ((AllocatingReceive) receive.operation).allocated();
            receive.require(made.bytes() == layout.bytes() && SimTensor.holds(made, send.window), "has wrong bytes");
            made.storage().close();
        }
    }

    private void checkUnmatchedFailure(Call receive, Failure error) {
        SimRank rank = sim.ranks[receive.rank];
        if (receive.withdrawal != null) {
            receive.require(error.equals(receive.withdrawal), "was withdrawn, and failed otherwise");
        } else if (receive.cancelled && !rank.aborted) {
            sim.saw("cancelled");
            receive.require(error instanceof Failure.Cancelled, "was cancelled, and failed otherwise");
        } else if (!rank.aborted) {
            sim.saw(receive.doomed ? "wildcard met a death" : "source left");
            requireLoss(receive, receive.step.peer());
            receive.require(receive.doomed || rank.mailbox.isHopeless(receive), "failed, although a message may come");
        }
        rank.mailbox.withdraw(receive);
    }

    private void requireLoss(Call call, int peer) {
        call.require(
                call.operation.error() instanceof Failure.PeerLost lost
                        && (peer == Receive.ANY || lost.rank() == sim.rankIn(call.step.group(), peer)),
                "failed with an error that the model does not expect");
    }

    /** Checks a call that is pending although nothing moves any more. */
    void checkPending(Call call) {
        if (call.step.kind() == Step.Kind.SEND) {
            sim.saw("send over the budget");
            Mailbox mailbox = sim.ranks[call.step.peer()].mailbox;
            call.require(mailbox.holds(call) && !call.delivered, "hangs");
            call.require(mailbox.heldBytes(true) + call.cost() > sim.script.budgetBytes(), "fits the budget and waits");
        } else {
            Mailbox mailbox = sim.ranks[call.rank].mailbox;
            call.require(
                    mailbox.isUnmatched(call) && !mailbox.isAnswerComing(call) && !mailbox.isHopeless(call), "hangs");
        }
    }

    /** Checks a rank's accounts while nothing moves. */
    void checkBudget(SimRank rank) {
        long held = rank.mailbox.heldBytes(true);
        long budget = sim.script.budgetBytes();
        rank.require(held == rank.engine.heldBytes(), "has lost count of the bytes that it holds");
        // Credit that was handed out while there was room can still be spent after offers have filled that room.
        long credit = rank.engine.creditBytes();
        rank.require(held <= budget + credit * sim.ranks.length, "holds more than its budget");
        for (SimRank sender : sim.ranks) {
            if (held == 0 && credit >= 512 && sender.isOpen() && !sim.mayLose(sender.rank, rank.rank)) {

                rank.require(sender.engine.hasCreditWith(rank.rank, credit / 2), "has not given credit back");
                rank.require(!sender.engine.hasCreditWith(rank.rank, credit + 1), "has given too much credit");
            }
        }
    }
}
