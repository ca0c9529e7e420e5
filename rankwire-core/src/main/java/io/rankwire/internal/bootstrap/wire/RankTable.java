package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who is in a world, as rank 0 tells the others.
 *
 * @param roll null unless the world is to succeed another
 */
public record RankTable(List<Member> members, @Nullable Roll roll) {
    public Encoder write() {
        Encoder out = Message.TABLE.start();
        return Roll.write(roll, out.putList(members, member -> member.write(out)));
    }

    /** Reads what follows the {@link Message}, and checks it against the world's size. */
    public static RankTable read(Decoder in, int size) {
        RankTable table = new RankTable(in.getList(() -> Member.read(in)), Roll.read(in));
        for (int rank = 0; rank < size; rank++) {
            if (table.members.size() != size || table.members.get(rank).rank() != rank) {
                throw new Decoder.Malformed("a table of other ranks");
            }
        }
        return table;
    }
}
