package io.rankwire.internal.collective;

import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A collective that touches no tensor before its {@link Agreement} has shown that all ranks made the same call. */
abstract class Algorithm extends Collective {

    final Algorithms shared;
    final Call call;

    private @Nullable Agreement agreement;
    private @Nullable Offload offload;
    private int round = -1;

    Algorithm(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared.group, operands, blocking);
        this.shared = shared;
        this.call = call;
    }

    /** Returns what to send along with the opening, if anything. */
    abstract @Nullable MemorySegment attachment();

    /** Returns what each rank needs of this one's input, or null if all need all of it. */
    @Nullable
    Parts shares() {
        return null;
    }

    private @Nullable Parts dealtShares() {
        return Opening.isDirect(size()) ? shares() : null;
    }

    /** Starts the opening. */
    Opening open() {
        MemorySegment attachment = attachment();
        Parts shares = dealtShares();
        return attachment == null || shares == null
                ? Opening.of(rounds, rank(), size(), call, attachment)
                : new DirectOpening(rounds, size(), call, attachment, shares);
    }

    /** Runs a round after the opening, counted from 0. Returns false if none follows it. */
    abstract boolean run(Opening opened, int number);

    /** Returns the input, if so little of it goes to any one rank that attaching it beats another round. */
    final @Nullable MemorySegment inputIfSmall(long bytes) {
        Parts shares = dealtShares();
        return (shares == null ? bytes : shares.largest()) <= shared.attachmentLimit
                        && (offload == null || !touchesDevice())
                ? input().slice(0, bytes)
                : null;
    }

    @Override
    protected final boolean nextRound() {
        if (agreement == null) {
            offload = offloads() && size() > 1 && hasElements() ? new Offload(this, rounds, rank(), size()) : null;
            agreement = new Agreement(this, rounds, rank(), call, open());
        }
        Opening opening = agreement.opening();
        if (round < 0) {
            if (agreement.nextRound()) {
                return true;
            }
            if (offload != null) {
                boolean more = offload.nextRound(opening);
                if (more || offload.hasRun()) {
                    return more;
                }
            }
        }
        return run(opening, ++round);
    }

    private boolean hasElements() {
        return call.count() != 0 || call.kind().uneven;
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

    @Override
    protected final String kind() {
        return call.kind().method;
    }

    @Override
    protected final String arguments() {
        return call.arguments();
    }
}
