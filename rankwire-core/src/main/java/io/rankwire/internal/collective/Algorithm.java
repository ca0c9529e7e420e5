package io.rankwire.internal.collective;

import io.rankwire.MismatchException;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A collective that touches no tensor before its {@link Opening} has shown that all ranks made the same call. */
abstract class Algorithm extends Collective {
    private static final int MAX_CALLS_NAMED = 4;

    final Algorithms shared;
    final Call call;

    private @Nullable Opening opening;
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
        if (opening == null) {
            offload = offloads() && size() > 1 && hasElements() ? new Offload(this, rounds, rank(), size()) : null;
            opening = open();
        }
        if (round < 0) {
            if (opening.nextRound()) {
                return true;
            }
            checkAgreement(opening);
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

    /** Returns whether the counts of a call that takes them add up. */
    final boolean isBalanced(Opening opened) {
        long sum = 0;
        for (int member = 0; member < size() && call.kind().uneven; member++) {
            sum += opened.count(member);
        }
        return sum == 0;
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

    private void checkAgreement(Opening opened) {
        long code = call.code();
        for (int member = 0; member < size(); member++) {
            if (opened.code(member) != code || (!call.kind().uneven && opened.count(member) != call.count())) {
                throw disagreement(whoCalledWhat(opened));
            }
        }
    }

    /** The fewest ranks come first, since they are the likeliest to be wrong. */
    private String whoCalledWhat(Opening opened) {
        Map<String, List<Integer>> callers = new LinkedHashMap<>();
        for (int member = 0; member < size(); member++) {
            String text = Call.decode(opened.code(member), opened.count(member)).toString();
            callers.computeIfAbsent(text, _ -> new ArrayList<>()).add(member);
        }
        return callers.entrySet().stream()
                        .sorted(Comparator.comparingInt(
                                entry -> entry.getValue().size()))
                        .limit(MAX_CALLS_NAMED)
                        .map(entry -> Words.ranks(entry.getValue()) + " called " + entry.getKey())
                        .collect(Collectors.joining("; "))
                + (callers.size() > MAX_CALLS_NAMED ? "; and so on" : "");
    }

    final MismatchException disagreement(String how) {
        return new MismatchException(subject() + " failed, because the ranks disagree: " + how
                + ". Every rank of a group must make matching collective calls, in the same order");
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
