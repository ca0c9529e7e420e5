package io.rankwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Passes byte arrays whose lengths the receivers do not know. The collectives exchange the lengths first. */
final class Blobs {
    private Blobs() {}

    static byte[] encode(@Nullable String text) {
        return Arguments.present(text, "the string").getBytes(UTF_8);
    }

    static String decode(byte[] bytes) {
        return new String(bytes, UTF_8);
    }

    static byte[] unpack(Message message, int rank) {
        try (Tensor tensor = message.tensor()) {
            if (tensor.dtype() != DType.INT8 && tensor.dtype() != DType.UINT8) {
                throw new MismatchException("rank " + rank + ": expected bytes, but the message from rank "
                        + message.source() + " with tag " + message.tag() + " is " + tensor.region()
                        + "; send it with sendBytes or sendString, or receive it with recvNew");
            }
            return tensor.toByteArray();
        }
    }

    static byte[] broadcast(ProcessGroup group, byte @Nullable [] bytes, int root) {
        byte[] own = group.rank() == root ? Arguments.present(bytes, "the root's bytes") : null;
        long[] length = {own == null ? 0 : own.length};
        group.broadcast(Tensor.wrap(length), root);
        byte[] result = own != null ? own : new byte[Math.toIntExact(length[0])];
        group.broadcast(Tensor.wrap(result), root);
        return result;
    }

    static List<byte[]> allGather(ProcessGroup group, byte[] bytes) {
        long[] lengths = new long[group.size()];
        group.allGather(Tensor.wrap(lengths), Tensor.wrap(new long[] {Arguments.present(bytes, "the bytes").length}));
        try (Tensor all = Tensor.zeros(DType.INT8, Arrays.stream(lengths).sum())) {
            group.allGather(all, Tensor.wrap(bytes), lengths);
            List<byte[]> parts = new ArrayList<>();
            long offset = 0;
            for (long length : lengths) {
                parts.add(all.slice(offset, offset + length).toByteArray());
                offset += length;
            }
            return List.copyOf(parts);
        }
    }
}
