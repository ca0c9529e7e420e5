package io.rankwire.cuda.binding;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.util.Map;
import java.util.stream.Stream;

/** The calls of NCCL. */
public enum Nccl {
    VERSION("ncclResult_t ncclGetVersion(int*)"),
    ERROR_STRING("const char* ncclGetErrorString(ncclResult_t)"),
    LAST_ERROR("const char* ncclGetLastError(ncclComm_t)"),
    UNIQUE_ID("ncclResult_t ncclGetUniqueId(ncclUniqueId*)"),
    INIT("ncclResult_t ncclCommInitRankConfig(ncclComm_t*, int, ncclUniqueId, int, ncclConfig_t*)"),
    ASYNC_ERROR("ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t*)"),
    ABORT("ncclResult_t ncclCommAbort(ncclComm_t)"),
    GROUP_START("ncclResult_t ncclGroupStart()"),
    GROUP_END("ncclResult_t ncclGroupEnd()"),
    SEND("ncclResult_t ncclSend(const void*, size_t, ncclDataType_t, int, ncclComm_t, CUstream)"),
    RECEIVE("ncclResult_t ncclRecv(void*, size_t, ncclDataType_t, int, ncclComm_t, CUstream)"),
    BROADCAST("ncclResult_t ncclBroadcast(const void*, void*, size_t, ncclDataType_t, int, ncclComm_t, CUstream)"),
    ALL_GATHER("ncclResult_t ncclAllGather(const void*, void*, size_t, ncclDataType_t, ncclComm_t, CUstream)"),
    ALL_REDUCE(
            "ncclResult_t ncclAllReduce(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, CUstream)"),
    REDUCE(
            "ncclResult_t ncclReduce(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, int, ncclComm_t, CUstream)"),
    REDUCE_SCATTER(
            "ncclResult_t ncclReduceScatter(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, CUstream)");

    public static final int SUCCESS = 0;
    public static final int INVALID_USAGE = 5;
    public static final int IN_PROGRESS = 7;
    public static final int NCCL_UNIQUE_ID_BYTES = 128;
    public static final int BYTE_TYPE = 1;

    public static final Map<Datatype, Integer> TYPES = Map.of(
            Datatype.INT8, 0,
            Datatype.UINT8, BYTE_TYPE,
            Datatype.INT32, 2,
            Datatype.INT64, 4,
            Datatype.FLOAT16, 6,
            Datatype.FLOAT32, 7,
            Datatype.FLOAT64, 8,
            Datatype.BFLOAT16, 9);

    public static final Map<Operator, Integer> OPERATORS =
            Map.of(Operator.SUM, 0, Operator.PRODUCT, 1, Operator.MAX, 2, Operator.MIN, 3, Operator.AVG, 4);

    /** The start of {@code ncclConfig_t}, which only grows. NCCL takes its defaults for the rest. */
    public static final StructLayout CONFIG = MemoryLayout.structLayout(
            JAVA_LONG.withName("size"),
            JAVA_INT.withName("magic"),
            JAVA_INT.withName("version"),
            JAVA_INT.withName("blocking"),
            JAVA_INT.withName("cgaClusterSize"));

    /** Earlier ones keep a call that does not block in variables of its thread, and crash if that turns to another communicator. */
    private static final int MIN_VERSION = 22703;

    /** The one whose {@link #CONFIG} this is. */
    private static final int CONFIG_VERSION = 21400;

    private static final int CONFIG_MAGIC = 0xCAFEBEEF;
    private static final String REMEDY = "install NCCL 2.27.3 or later";

    private static final Library LIBRARY = new Library(
            "libnccl.so.2", REMEDY, Stream.of(values()).map(Nccl::function).toList());

    private final String prototype;

    Nccl(String prototype) {
        this.prototype = prototype;
    }

    public Function function() {
        return Function.of(prototype);
    }

    /** Loads the library, and returns text such as {@code 2.28.9}. */
    public static String version() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_INT);
            VERSION.call(result);
            int code = result.get(JAVA_INT, 0);
            if (code < MIN_VERSION) {
                throw new Failure("libnccl.so.2 is too old, with the version code " + code + "; " + REMEDY);
            }
            return code / 10_000 + "." + code / 100 % 100 + "." + code % 100;
        }
    }

    /** Returns the configuration of a communicator that never blocks, and so can be aborted. */
    public static MemorySegment nonBlocking(Arena arena) {
        MemorySegment config = arena.allocate(CONFIG);
        config.set(JAVA_LONG, 0, CONFIG.byteSize());
        int[] words = {CONFIG_MAGIC, CONFIG_VERSION, 0, Integer.MIN_VALUE};
        MemorySegment.copy(words, 0, config, JAVA_INT, Long.BYTES, words.length);
        return config;
    }

    @SuppressWarnings("EnumOrdinal")
    private Object invoke(Object... arguments) {
        return LIBRARY.call(ordinal(), arguments);
    }

    /** Makes a call that may go on in the background. */
    public void call(Object... arguments) {
        int result = (Integer) invoke(arguments);
        if (result != SUCCESS && result != IN_PROGRESS) {
            throw fault(function().name() + " returned", result);
        }
    }

    public static DeviceFault fault(String lead, int result) {
        String detail = Library.text((MemorySegment) LAST_ERROR.invoke(0L)).strip();
        return new DeviceFault(
                lead + " the error " + result + ", \""
                        + Library.text((MemorySegment) ERROR_STRING.invoke(result)) + "\""
                        + (detail.isEmpty() ? "" : ": " + detail),
                result == INVALID_USAGE);
    }
}
