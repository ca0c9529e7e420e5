package io.rankwire.python;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the 64-bit words of a call.
 *
 * <pre>
 *   a text:    address | bytes of UTF-8
 *   counts:    length | the counts
 *   a tensor:  address | ordinal of its dtype | its shape, as counts | if STRIDED was added to the ordinal, its strides
 * </pre>
 */
final class Arguments {
    @SuppressWarnings("restricted")
    static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    private static final int STRIDED = 256;
    private static final DType[] DTYPES = DType.values();
    private static final ReduceOp[] OPERATORS = ReduceOp.values();
    private static final Op[] OPS = Op.values();

    /** The two tensors of a collective. */
    record Pair(Tensor output, Tensor input) {}

    private final long[] words;
    private int position;
    private @Nullable CudaStream stream;

    Arguments(long address, int count) {
        words = new long[count];
        Bytes.copy(MEMORY, address, MemorySegment.ofArray(words), 0, (long) count * Long.BYTES);
    }

    long next() {
        return words[position++];
    }

    int nextInt() {
        long value = next();
        if (value != (int) value) {
            throw new IllegalArgumentException(value + " is out of range for a rank or a tag, which has 32 bits");
        }
        return (int) value;
    }

    Op nextOp() {
        return OPS[nextInt()];
    }

    boolean nextFlag() {
        return next() != 0;
    }

    ProcessGroup nextGroup() {
        return Worlds.group(next());
    }

    ReduceOp nextOperator() {
        return OPERATORS[nextInt()];
    }

    long[] nextCounts() {
        int length = nextInt();
        position += length;
        return Arrays.copyOfRange(words, position - length, position);
    }

    String nextText() {
        return new String(MEMORY.asSlice(next(), next()).toArray(ValueLayout.JAVA_BYTE), UTF_8);
    }

    /** Reads variables as {@code NAME=value}, each ended by a zero byte. */
    Map<String, String> nextEnvironment() {
        Map<String, String> environment = new HashMap<>();
        for (String entry : nextText().split("\0", -1)) {
            int equals = entry.indexOf('=');
            if (equals > 0) {
                environment.put(entry.substring(0, equals), entry.substring(equals + 1));
            }
        }
        return environment;
    }

    /** Reads a GPU and a stream, which hold for the tensors that follow, and returns what to do with those. */
    Op nextOnGpu(int rank) {
        stream = new CudaStream(rank, Device.cuda(nextInt()), next());
        return nextOp();
    }

    Tensor nextTensor() {
        long address = next();
        int code = nextInt();
        DType dtype = DTYPES[code % STRIDED];
        long[] shape = nextCounts();
        if (code >= STRIDED) {
            return nextView(address, dtype, shape);
        }
        if (stream != null) {
            return stream.wrap(address, dtype, shape);
        }
        long bytes = dtype.byteSize();
        for (long length : shape) {
            bytes *= length;
        }
        return Tensor.wrap(MEMORY.asSlice(address, bytes), dtype, shape);
    }

    private Tensor nextView(long address, DType dtype, long[] shape) {
        long[] strides = new long[shape.length];
        long extent = 1;
        for (int dimension = 0; dimension < shape.length; dimension++) {
            strides[dimension] = next();
            extent += (shape[dimension] - 1) * strides[dimension];
        }
        return Tensor.wrap(MEMORY.asSlice(address, extent * dtype.byteSize()), dtype, extent)
                .asStrided(shape, strides);
    }

    /** Reads an output and an input. One that lies within the other becomes a view of it, so that the call can be in place. */
    Pair nextPair() {
        long outputAddress = words[position];
        Tensor output = nextTensor();
        long distance = words[position] - outputAddress;
        Tensor input = nextTensor();
        return new Pair(
                output.count() < input.count() ? viewOf(input, -distance, output) : output,
                viewOf(output, distance, input));
    }

    private static Tensor viewOf(Tensor whole, long distance, Tensor part) {
        int width = part.dtype().byteSize();
        if (distance < 0
                || distance > whole.byteSize() - part.byteSize()
                || distance % width != 0
                || part.dtype() != whole.dtype()
                || part.count() == 0
                || !whole.isContiguous()
                || !part.isContiguous()) {
            return part;
        }
        return whole.reshape(-1)
                .slice(distance / width, distance / width + part.count())
                .reshape(part.shape());
    }

    /** Puts as much of a text as fits into the buffer that comes next, and returns the size of all of it. */
    long reply(String text) {
        MemorySegment buffer = MEMORY.asSlice(next(), next());
        byte[] bytes = text.getBytes(UTF_8);
        Bytes.copy(MemorySegment.ofArray(bytes), 0, buffer, 0, Math.min(bytes.length, buffer.byteSize()));
        return bytes.length;
    }
}
