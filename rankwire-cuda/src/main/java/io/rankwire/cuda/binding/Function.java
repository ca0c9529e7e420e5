package io.rankwire.cuda.binding;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.util.List;

/** A C function, declared by its prototype. The tests have a compiler check each prototype and layout against the header. */
public record Function(String result, String name, List<String> parameters) {
    /** Parses text such as {@code CUresult cuInit(unsigned)}. */
    static Function of(String prototype) {
        int open = prototype.indexOf('(');
        int space = prototype.lastIndexOf(' ', open);
        String parameters = prototype.substring(open + 1, prototype.length() - 1);
        return new Function(
                prototype.substring(0, space),
                prototype.substring(space + 1, open),
                parameters.isEmpty() ? List.of() : List.of(parameters.split(", ")));
    }

    /** Returns how a C type is passed. Opaque handles are longs. */
    public static MemoryLayout layout(String type) {
        return switch (type) {
            case "int", "unsigned", "CUresult", "CUdevice", "CUpointer_attribute" -> JAVA_INT;
            case "ncclResult_t", "ncclDataType_t", "ncclRedOp_t" -> JAVA_INT;
            case "size_t", "CUdeviceptr", "CUcontext", "CUstream", "CUevent", "ncclComm_t" -> JAVA_LONG;
            case "CUipcMemHandle" -> bytes(Driver.CU_IPC_HANDLE_SIZE);
            case "ncclUniqueId" -> bytes(Nccl.NCCL_UNIQUE_ID_BYTES);
            default -> {
                if (!type.endsWith("*")) {
                    throw new IllegalArgumentException("no layout for the C type " + type);
                }
                yield ADDRESS;
            }
        };
    }

    private static MemoryLayout bytes(int count) {
        return MemoryLayout.structLayout(MemoryLayout.sequenceLayout(count, JAVA_BYTE));
    }

    FunctionDescriptor descriptor() {
        return FunctionDescriptor.of(
                layout(result), parameters.stream().map(Function::layout).toArray(MemoryLayout[]::new));
    }
}
