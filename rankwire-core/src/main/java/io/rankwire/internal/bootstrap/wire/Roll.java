package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * What the survivors have agreed on for one attempt to repair or grow their world.
 *
 * @param id the same on all of them, and different for each attempt
 * @param vacancies the ranks that newcomers are to take
 */
public record Roll(long id, BitSet vacancies) {
    public boolean isVacant(int rank) {
        return vacancies.get(rank);
    }

    /** Writes a roll, or that there is none. */
    public static Encoder write(@Nullable Roll roll, Encoder out) {
        out.putBoolean(roll != null);
        return roll == null ? out : out.putLong(roll.id).putBytes(roll.vacancies.toByteArray());
    }

    public static @Nullable Roll read(Decoder in) {
        return in.getBoolean() ? new Roll(in.getLong(), BitSet.valueOf(in.getBytes())) : null;
    }
}
