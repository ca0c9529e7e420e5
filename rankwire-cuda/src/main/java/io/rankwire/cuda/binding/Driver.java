package io.rankwire.cuda.binding;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.internal.device.DeviceFault;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;

/** The calls of the CUDA driver, under the names to which {@code cuda.h} maps them. */
public enum Driver {
    INIT("cuInit(unsigned)"),
    ERROR_NAME("cuGetErrorName(CUresult, const char**)"),
    ERROR_STRING("cuGetErrorString(CUresult, const char**)"),
    DEVICE_COUNT("cuDeviceGetCount(int*)"),
    DEVICE_GET("cuDeviceGet(CUdevice*, int)"),
    DEVICE_NAME("cuDeviceGetName(char*, int, CUdevice)"),
    DEVICE_BUS_ID("cuDeviceGetPCIBusId(char*, int, CUdevice)"),
    CONTEXT_RETAIN("cuDevicePrimaryCtxRetain(CUcontext*, CUdevice)"),
    CONTEXT_PUSH("cuCtxPushCurrent_v2(CUcontext)"),
    CONTEXT_POP("cuCtxPopCurrent_v2(CUcontext*)"),
    MEMORY_INFO("cuMemGetInfo_v2(size_t*, size_t*)"),
    ALLOCATE("cuMemAlloc_v2(CUdeviceptr*, size_t)"),
    FREE("cuMemFree_v2(CUdeviceptr)"),
    ALLOCATE_PINNED("cuMemHostAlloc(void**, size_t, unsigned)"),
    POINTER_ATTRIBUTE("cuPointerGetAttribute(void*, CUpointer_attribute, CUdeviceptr)"),
    UPLOAD("cuMemcpyHtoDAsync_v2(CUdeviceptr, const void*, size_t, CUstream)"),
    DOWNLOAD("cuMemcpyDtoHAsync_v2(void*, CUdeviceptr, size_t, CUstream)"),
    COPY("cuMemcpyAsync(CUdeviceptr, CUdeviceptr, size_t, CUstream)"),
    STREAM_CREATE("cuStreamCreate(CUstream*, unsigned)"),
    STREAM_SYNCHRONIZE("cuStreamSynchronize(CUstream)"),
    EXCHANGE_CAPTURE_MODE("cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*)"),
    STREAM_IS_CAPTURING("cuStreamIsCapturing(CUstream, CUstreamCaptureStatus*)"),
    STREAM_DESTROY("cuStreamDestroy_v2(CUstream)"),
    EVENT_CREATE("cuEventCreate(CUevent*, unsigned)"),
    EVENT_RECORD("cuEventRecord(CUevent, CUstream)"),
    EVENT_QUERY("cuEventQuery(CUevent)"),
    EVENT_SYNCHRONIZE("cuEventSynchronize(CUevent)"),
    IPC_EXPORT("cuIpcGetMemHandle(CUipcMemHandle*, CUdeviceptr)"),
    IPC_OPEN("cuIpcOpenMemHandle_v2(CUdeviceptr*, CUipcMemHandle, unsigned)"),
    IPC_CLOSE("cuIpcCloseMemHandle(CUdeviceptr)");

    public static final int CUDA_SUCCESS = 0;
    public static final int CUDA_ERROR_INVALID_VALUE = 1;
    public static final int CUDA_ERROR_OUT_OF_MEMORY = 2;
    public static final int CUDA_ERROR_NO_DEVICE = 100;
    public static final int CUDA_ERROR_NOT_READY = 600;
    public static final int CU_STREAM_NON_BLOCKING = 1;
    public static final int CU_STREAM_CAPTURE_MODE_RELAXED = 2;
    public static final int CU_STREAM_CAPTURE_STATUS_NONE = 0;
    public static final int CU_EVENT_DISABLE_TIMING = 2;
    public static final int CU_MEMHOSTALLOC_PORTABLE = 1;
    public static final int CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
    public static final int CU_IPC_HANDLE_SIZE = 64;
    public static final int CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
    public static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
    public static final int CU_MEMORYTYPE_DEVICE = 2;

    private static final Library LIBRARY = new Library(
            "libcuda.so.1",
            "install NVIDIA's driver for CUDA 11 or later (in a container, pass the GPUs in)",
            Stream.of(values()).map(Driver::function).toList());

    private final String prototype;

    Driver(String prototype) {
        this.prototype = prototype;
    }

    public Function function() {
        return Function.of("CUresult " + prototype);
    }

    /** Returns the driver's result. */
    @SuppressWarnings("EnumOrdinal")
    public int attempt(Object... arguments) {
        return (Integer) LIBRARY.call(ordinal(), arguments);
    }

    public void call(Object... arguments) {
        check(attempt(arguments));
    }

    /** Calls a function whose first parameter points to a result of up to 8 bytes, and returns that. */
    public long get(Object... others) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_LONG);
            call(Stream.concat(Stream.of(result), Stream.of(others)).toArray());
            return result.get(JAVA_LONG, 0);
        }
    }

    public void check(int result) {
        if (result != CUDA_SUCCESS) {
            throw new DeviceFault(function().name() + " returned " + describe(result));
        }
    }

    private static String describe(int result) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(ADDRESS);
            MemorySegment meaning = arena.allocate(ADDRESS);
            return ERROR_NAME.attempt(result, name) != CUDA_SUCCESS
                            || ERROR_STRING.attempt(result, meaning) != CUDA_SUCCESS
                    ? "the CUDA error " + result
                    : Library.text(name.get(ADDRESS, 0)) + " (" + Library.text(meaning.get(ADDRESS, 0)) + ")";
        }
    }
}
