package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import org.jspecify.annotations.Nullable;

/**
 * A process asks for its rank: of rank 0, or of the process that held the rank before.
 *
 * @param hasWaited whether a running job has told it to wait for a repair or for growth
 * @param roll null unless it is a survivor of the world that this one succeeds
 */
public record JoinRequest(
        Member member, boolean hasWaited, @Nullable Roll roll) {
    public Encoder write() {
        return Roll.write(roll, member.write(Request.JOIN.start()).putBoolean(hasWaited));
    }

    /** Reads what follows the {@link Request}. */
    public static JoinRequest read(Decoder in) {
        return new JoinRequest(Member.read(in), in.getBoolean(), Roll.read(in));
    }
}
