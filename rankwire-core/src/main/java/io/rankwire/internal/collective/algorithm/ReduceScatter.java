package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.kernel.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The parts move a piece per round. The ranks of a host lend their copies of each part to one of them, its relay, which
 * combines them in rank order. A part's owner is its own relay. It then combines the partial results of all hosts, so a part
 * leaves each host only once. With one host, or one rank on each, all ranks count as one host.
 */
final class ReduceScatter extends Reduction {
    private static final long ROUND_BYTES = 4 << 20;
    private static final long MIN_PIECE_BYTES = 16 << 10;

    /** The same stretch of every part, on its way through the stages. */
    private static final class Piece {
        final long offset;
        /** For each owner whose relay this rank is, the other copies on the host. */
        final Map<Integer, @Nullable Borrowed[]> copies = new LinkedHashMap<>();
        /** The partial results that this rank has made, by their owners. */
        final Map<Integer, Operand> made = new HashMap<>();
        /** Those of this rank's part, by host. */
        @Nullable
        Borrowed[] partials = {};

        Piece(long offset) {
            this.offset = offset;
        }
    }

    private final boolean inPlace;
    private final long partBytes;
    private final Parts parts;
    private final long pieceBytes;
    /** The newest first. */
    private final List<Piece> pieces = new ArrayList<>(0);

    ReduceScatter(Algorithms shared, Call call, Operands operands, Parts parts, boolean blocking) {
        super(shared, call, operands, blocking);
        this.inPlace = operands.isInPlace();
        this.partBytes = parts.bytes[rank()];
        this.parts = parts;
        this.pieceBytes = Math.clamp(Long.highestOneBit(ROUND_BYTES / size()), MIN_PIECE_BYTES, PIECE_BYTES);
    }

    @Override
    @Nullable
    MemorySegment attachment() {
        return inputIfSmall(parts.offsets[size() - 1] + parts.bytes[size() - 1]);
    }

    @Override
    Parts shares() {
        return parts;
    }

    @Override
    boolean run(Agreement agreed, int number) {
        if (agreed.allHaveAttachments()) {
            combineAttachments(agreed, Agreement.isDirect(size()) ? 0 : parts.offsets[rank()], partBytes);
            return false;
        }
        if (size() == 1) {
            rounds.copy(input(), 0, output(), 0, partBytes);
            return false;
        }
        Hosts hosts = shared.hosts();
        boolean spansHosts = hosts.ranks.length > 1 && hosts.ranks.length < size();
        pieces.addFirst(new Piece(number * pieceBytes));
        collect(pieces.getFirst(), spansHosts ? hosts : null);
        if (number > 0 && spansHosts) {
            relay(pieces.get(1), hosts);
        } else if (number > 0) {
            finishFromCopies(pieces.removeLast());
        }
        if (pieces.size() > 2) {
            finishFromPartials(pieces.get(2));
        }
        if (pieces.size() > 3) {
            pieces.removeLast().made.values().forEach(rounds::free);
        }
        return (number - (spansHosts ? 1 : 0)) * pieceBytes < parts.largest();
    }

    private long bytes(Piece piece, int owner) {
        return Math.clamp(parts.bytes[owner] - piece.offset, 0, pieceBytes);
    }

    private MemorySegment ownCopy(Piece piece, int owner) {
        return input().slice(parts.offsets[owner] + piece.offset, bytes(piece, owner));
    }

    private static int relayOf(int owner, Hosts hosts, int host) {
        return hosts.ranks[host][hosts.indexOf[owner] % hosts.ranks[host].length];
    }

    /** Each host starts with another owner, so that not all send to one at the same time. */
    private void collect(Piece piece, @Nullable Hosts hosts) {
        int[] local = hosts == null ? IntStream.range(0, size()).toArray() : hosts.ranks[hosts.hostOf[rank()]];
        for (int step = 0; step < size(); step++) {
            int owner = ((hosts == null ? rank() : local[0]) + step) % size();
            int relay = hosts == null ? owner : relayOf(owner, hosts, hosts.hostOf[rank()]);
            long bytes = bytes(piece, owner);
            if (bytes > 0 && relay != rank()) {
                rounds.lend(relay, input(), parts.offsets[owner] + piece.offset, bytes);
            } else if (bytes > 0) {
                @Nullable Borrowed[] copies = new Borrowed[local.length];
                for (int i = 0; i < local.length; i++) {
                    copies[i] = local[i] == rank() ? null : rounds.borrow(local[i], bytes);
                }
                piece.copies.put(owner, copies);
            }
        }
    }

    private void relay(Piece piece, Hosts hosts) {
        piece.copies.forEach((owner, copies) -> {
            long bytes = partialBytes(piece, owner);
            Operand partial = rounds.scratch(bytes);
            piece.made.put(owner, partial);
            combine(copies, ownCopy(piece, owner), dtype, partial.slice(0, bytes), Reducer.workingType(dtype), false);
            if (owner != rank()) {
                rounds.lend(owner, partial, 0, bytes);
            }
        });
        piece.partials = new Borrowed[hosts.ranks.length];
        for (int host = 0; host < hosts.ranks.length && bytes(piece, rank()) > 0; host++) {
            if (host != hosts.hostOf[rank()]) {
                piece.partials[host] = rounds.borrow(relayOf(rank(), hosts, host), partialBytes(piece, rank()));
            }
        }
    }

    private long partialBytes(Piece piece, int owner) {
        return bytes(piece, owner) / elementBytes * Reducer.workingType(dtype).byteSize();
    }

    private void finishFromPartials(Piece piece) {
        Operand own = piece.made.get(rank());
        if (own != null) {
            MemorySegment target = output().slice(piece.offset, bytes(piece, rank()));
            MemorySegment partial = own.slice(0, partialBytes(piece, rank()));
            combine(piece.partials, partial, Reducer.workingType(dtype), target, dtype, true);
        }
    }

    private void finishFromCopies(Piece piece) {
        @Nullable Borrowed[] copies = piece.copies.get(rank());
        long bytes = bytes(piece, rank());
        if (copies != null && inPlace) {
            Operand result = rounds.scratch(bytes);
            combine(copies, ownCopy(piece, rank()), dtype, result.slice(0, bytes), dtype, true);
            output().put(piece.offset, result.slice(0, bytes));
            rounds.free(result);
        } else if (copies != null) {
            combine(copies, ownCopy(piece, rank()), dtype, output().slice(piece.offset, bytes), dtype, true);
        }
    }
}
