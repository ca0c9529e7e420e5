package io.rankwire.gloo.internal.schedule;

import io.rankwire.gloo.internal.wire.Audit;
import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.CallCheck;
import io.rankwire.internal.collective.agreement.CheckedCollective;
import io.rankwire.internal.error.Failure;
import org.jspecify.annotations.Nullable;

/**
 * A collective whose messages are, in size and order, those that a PyTorch rank in its place would exchange. Before it
 * sends any, the Java ranks reach an {@link CallCheck} among themselves. PyTorch's ranks are checked by an {@link Audit}.
 */
public abstract class Schedule extends CheckedCollective {
    final int slotKind;

    private final GlooSchedules shared;
    private @Nullable CallCheck agreement;
    private Audit.@Nullable Account account;
    private boolean agreed;
    private boolean allRun;
    private boolean refuted;

    Schedule(GlooSchedules shared, Call call, Operands operands, boolean blocking) {
        super(shared.group, call, operands, blocking);
        this.shared = shared;
        this.slotKind = switch (call.kind()) {
            case BARRIER -> Slots.BARRIER;
            case BROADCAST -> Slots.BROADCAST;
            case ALL_REDUCE, REDUCE_SCATTER, UNEVEN_REDUCE_SCATTER -> Slots.ALL_REDUCE;
            case REDUCE -> Slots.REDUCE;
            case ALL_GATHER, UNEVEN_ALL_GATHER -> Slots.ALL_GATHER;
            case GATHER, UNEVEN_GATHER -> Slots.GATHER;
            case SCATTER, UNEVEN_SCATTER -> Slots.SCATTER;
            case ALL_TO_ALL, UNEVEN_ALL_TO_ALL -> Slots.ALL_TO_ALL;
            default -> throw new IllegalArgumentException("Gloo has no " + call.method());
        };
    }

    /** Does local work and posts the next of Gloo's rounds. Returns false if none follows it. */
    abstract boolean run();

    @Override
    protected final boolean nextRound() {
        if (!agreed) {
            if (nextRoundOfAgreement()) {
                return true;
            }
            agreed = true;
            account = shared.audit == null ? null : shared.audit.open(sequence(), slotKind, this::onRefuted);
        }
        if (account == null) {
            return run();
        }
        if (allRun) {
            account.close();
            return false;
        }
        if (!refuted && !run()) {
            allRun = true;
            account.onAllPosted();
        }
        return true;
    }

    private boolean nextRoundOfAgreement() {
        if (shared.javaMembers.length == 1) {
            return false;
        }
        if (agreement == null) {
            agreement = CallCheck.among(shared.javaMembers, shared.group, this, rounds, signature());
        }
        try {
            return agreement.nextRound();
        } catch (Failure.Mismatch e) {
            if (isMixed()) {
                failLaterOnes("found the Java ranks to disagree, and PyTorch's ranks still wait in it");
            }
            throw e;
        }
    }

    private void onRefuted(String how) {
        refuted = true;
        rounds.fail(new Failure.Mismatch(subject() + " failed, because the ranks disagree: " + how
                + ". Every rank of a group must make matching collective calls, in the same order"));
    }

    /** Returns whether the group has a PyTorch member. */
    final boolean isMixed() {
        return shared.audit != null;
    }

    /** Returns the number that PyTorch gives it within the group, which counts from 0. */
    public final long sequence() {
        return number() - 1;
    }

    /** Returns the rank that is some steps along the ring, which may be negative. */
    final int neighbour(long steps) {
        return Math.floorMod(rank() + steps, size());
    }

    final void send(int dst, Operand buffer, long offset, long bytes) {
        if (account != null) {
            account.onSend(dst);
        }
        rounds.send(dst, buffer, offset, bytes);
    }

    final void receive(int src, Operand buffer, long offset, long bytes) {
        if (account != null) {
            account.onReceive(src);
        }
        rounds.receive(src, buffer, offset, bytes);
    }

    /** Says that the rounds which follow are local work, so that a peer which expects more is noticed now. */
    final void onAllPosted() {
        if (account != null) {
            account.onAllPosted();
        }
    }

    /** A PyTorch rank needs nothing from some ranks if there is a root, and from none if there is nothing to send. */
    @Override
    protected final boolean mayOutliveMembers() {
        return isMixed() && (call.root() != Call.NO_ROOT || (call.count() == 0 && slotKind != Slots.BARRIER));
    }

    @Override
    protected final String remedy() {
        return "The group's later collectives fail too; make another with newGroup";
    }

    /** The agreement's messages have to meet even if the ranks are in collectives of different kinds. */
    @Override
    protected final int tag() {
        return Slots.tag(agreed ? slotKind : Slots.BARRIER, sequence() + stageOffset());
    }
}
