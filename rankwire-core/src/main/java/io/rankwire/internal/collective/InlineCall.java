package io.rankwire.internal.collective;

import io.rankwire.internal.p2p.Signature;
import io.rankwire.internal.type.Operator;
import org.jspecify.annotations.Nullable;

/**
 * A barrier or an {@code allReduce} that needs only its first {@link InlineRound}, if all ranks say the same in it.
 *
 * @param digest the round's value, for a caller whose {@link ThreadRole} adds nothing to it
 * @param op null for a barrier
 */
public record InlineCall(
        Signature signature,
        int code,
        long digest,
        @Nullable Operator op) {}
