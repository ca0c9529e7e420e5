package io.rankwire.internal.composite;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Views;
import io.rankwire.internal.p2p.CallText;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * {@code allReduce}, {@code reduce} and {@code scan} with the program's own operator. One rank, the root or else rank 0, gathers all
 * the tensors and combines them from left to right. So the operator need not be associative, and all get the same bits even if it is not
 * deterministic. That rank broadcasts whether the operator has thrown, and then hands out the result.
 */
public final class UserReduction extends Composite {
    /** The start of the exception's text, or zeros. */
    private static final int VERDICT_BYTES = 256;

    private final int combiningRank;

    /** Set while the operator runs. */
    private volatile @Nullable Thread combiningThread;

    private UserReduction(Environment environment, Call call, boolean blocking) {
        super(environment, call, blocking);
        this.combiningRank = Math.max(0, call.root());
    }

    /** The operator takes what has been accumulated, and the next rank's tensor. */
    public static UserReduction run(
            Environment environment,
            Kind kind,
            Region tensor,
            BiConsumer<Region, Region> operator,
            int root,
            boolean blocking) {
        var reduction = new UserReduction(environment, Call.of(kind, tensor, null, root), blocking);
        reduction.run(() -> reduction.begin(tensor, operator));
        return reduction;
    }

    private Stage begin(Region tensor, BiConsumer<Region, Region> operator) {
        boolean combines = rank == combiningRank;
        Region own = scratch(tensor.dtype(), tensor.count());
        if (combines || call.kind() != Kind.REDUCE) {
            claimOutput(tensor);
            copy(tensor, 0, own, 0, tensor.bytes());
        } else {
            load(tensor, own, 0);
        }
        Region all = combines ? scratch(tensor.dtype(), size, tensor.count()) : null;
        return new Stage(schedules.gather(all, own, false, null, combiningRank, isBlocking()), () -> {
            Throwable thrown = all == null ? null : combine(all, own, operator);
            byte[] verdict =
                    Arrays.copyOf(thrown == null ? new byte[0] : ("threw " + thrown).getBytes(UTF_8), VERDICT_BYTES);
            Region told = flat(MemorySegment.ofArray(verdict), Datatype.UINT8);
            return new Stage(schedules.broadcast(told, combiningRank, isBlocking()), () -> {
                if (verdict[0] == 0) {
                    return handOut(all, own, tensor);
                }
                failAlike(
                        "the Combiner on " + CallText.ranks(group, List.of(combiningRank)) + " "
                                + new String(verdict, UTF_8).replace("\0", ""),
                        thrown);
                return null;
            });
        });
    }

    /** Leaves the result in {@code own} and a scan's prefixes in {@code all}, or returns what the operator has thrown. */
    private @Nullable Throwable combine(Region all, Region own, BiConsumer<Region, Region> operator) {
        Region accumulated = Views.reshape(own, call.shape());
        accumulated.copyFrom(Views.select(all, 0, 0));
        for (int member = 1; member < size; member++) {
            Region next = Views.reshape(Views.select(all, 0, member), call.shape());
            combiningThread = Thread.currentThread();
            try {
                operator.accept(accumulated, next);
            } catch (Throwable e) {
                return e;
            } finally {
                combiningThread = null;
            }
            if (call.kind() == Kind.SCAN) {
                next.copyFrom(accumulated);
            }
        }
        return null;
    }

    /** The operator would wait for its own end, which no search for a deadlock can see. */
    @Override
    public void awaitRelease(long limitNanos) {
        if (Thread.currentThread().equals(combiningThread)) {
            throw new Failure.InUse("a Combiner must use its own two arguments, and not the tensor of " + describe());
        }
        super.awaitRelease(limitNanos);
    }

    private @Nullable Stage handOut(@Nullable Region all, Region own, Region tensor) {
        Runnable finish = () -> store(own, 0, tensor, 0, tensor.bytes());
        if (call.kind() == Kind.SCAN) {
            return last(schedules.scatter(own, all, false, null, combiningRank, isBlocking()), finish);
        }
        if (call.kind() == Kind.ALL_REDUCE) {
            return last(schedules.broadcast(own, combiningRank, isBlocking()), finish);
        }
        if (rank == combiningRank) {
            finish.run();
        }
        return null;
    }
}
