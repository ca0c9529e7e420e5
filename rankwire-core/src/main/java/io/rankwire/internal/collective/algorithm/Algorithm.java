package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.CallCheck;
import io.rankwire.internal.collective.agreement.CheckedCollective;
import io.rankwire.internal.collective.agreement.InlineAgreement;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.jit.NotInlined;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A collective that touches no tensor before its {@link CallCheck} has shown that all ranks made the same call. */
abstract class Algorithm extends CheckedCollective {

    final Algorithms shared;

    private @Nullable CallCheck check;
    private @Nullable Offload offload;
    private int round = -1;

    Algorithm(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared.group, call, operands, blocking);
        this.shared = shared;
    }

    /** Returns what to send along with the agreement, if anything. */
    abstract @Nullable MemorySegment attachment();

    /** Returns what each rank needs of this one's input, or null if all need all of it. */
    @Nullable
    Parts shares() {
        return null;
    }

    private @Nullable Parts dealtShares() {
        return Agreement.isDirect(size()) ? shares() : null;
    }

    /** Starts the check. */
    Agreement open() {
        MemorySegment attachment = attachment();
        Parts shares = dealtShares();
        return attachment == null || shares == null
                ? Agreement.of(rounds, rank(), size(), signature(), attachment)
                : new InlineAgreement(rounds, size(), signature(), attachment, shares);
    }

    /** Runs a round after the agreement, counted from 0. Returns false if none follows it. */
    abstract boolean run(Agreement agreed, int number);

    /** Returns the input, if so little of it goes to any one rank that attaching it beats another round. */
    final @Nullable MemorySegment inputIfSmall(long bytes) {
        Parts shares = dealtShares();
        return (shares == null ? bytes : shares.largest()) <= shared.attachmentLimit ? input().slice(0, bytes) : null;
    }

    @Override
    @NotInlined
    protected final boolean nextRound() {
        if (check == null) {
            offload = engine.movers.runsCollectives() && touchesDevice() && size() > 1 && suitsGpus()
                    ? new Offload(this, rounds, rank(), size())
                    : null;
            Agreement opened = offload == null ? open() : Agreement.offloading(rounds, rank(), size(), signature());
            check = new CallCheck(this, rounds, rank(), signature(), opened);
        }
        Agreement agreement = check.agreement();
        if (round < 0) {
            if (check.nextRound()) {
                return true;
            }
            if (offload != null) {
                boolean more = offload.nextRound(agreement);
                if (more || offload.hasRun()) {
                    return more;
                }
            }
        }
        return run(agreement, ++round);
    }

    private boolean suitsGpus() {
        return call.count() != 0 || (call.kind().uneven && call.op() == null);
    }

    /** Returns the parts of an exchange that this rank sends, or else those that it receives. */
    List<Plan.Part> plannedParts(boolean sent) {
        return List.of();
    }

    final @Nullable Move proposeMove() {
        return proposeMove((input, output) -> new Plan(
                Offload.pattern(call.kind()),
                IntStream.range(0, size()).mapToObj(shared.group::worldRank).toList(),
                Objects.requireNonNull(call.dtype()),
                call.op(),
                call.root(),
                call.count(),
                input,
                output,
                plannedParts(true),
                plannedParts(false)));
    }
}
