package io.rankwire.cuda.ipc;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.Allocation;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Where a sender's bytes are.
 *
 * @param process a random number that names the sender's process
 * @param lasting whether the memory is Rankwire's own, so that it may stay mapped. Other memory may be freed once its send
 *     has ended.
 * @param base where the sender has the allocation that the handle names
 * @param offset where the bytes start in that
 */
@SuppressWarnings("ArrayRecordComponent")
record Ticket(long process, long serial, boolean lasting, long base, long offset, byte[] handle) {
    private static final long PROCESS =
            ThreadLocalRandom.current().nextLong() ^ ProcessHandle.current().pid();
    private static final int BYTES = 4 * Long.BYTES + 1 + Driver.CU_IPC_HANDLE_SIZE;

    static Ticket of(Allocation memory, Allocation.Export export, long address) {
        return new Ticket(
                PROCESS, memory.serial, memory.pooled, export.base(), address - export.base(), export.handle());
    }

    static Ticket decode(ByteBuffer in) {
        byte[] handle = new byte[Driver.CU_IPC_HANDLE_SIZE];
        in.get(handle);
        return new Ticket(in.getLong(), in.getLong(), in.get() != 0, in.getLong(), in.getLong(), handle);
    }

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .put(handle)
                .putLong(process)
                .putLong(serial)
                .put((byte) (lasting ? 1 : 0))
                .putLong(base)
                .putLong(offset)
                .array();
    }

    /** The driver refuses to open a handle in the process that made it, where the address itself will do. */
    boolean isLocal() {
        return process == PROCESS;
    }
}
