package io.rankwire.cuda.ipc;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.Allocation;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Where a sender's bytes are.
 *
 * @param process a random number that names the sender's process
 * @param base where the sender has the allocation that the handle names
 * @param offset where the bytes start in that
 */
@SuppressWarnings("ArrayRecordComponent")
record Ticket(long process, long serial, long base, long offset, byte[] handle) {
    private static final long PROCESS =
            ThreadLocalRandom.current().nextLong() ^ ProcessHandle.current().pid();
    private static final int BYTES = 4 * Long.BYTES + Driver.CU_IPC_HANDLE_SIZE;

    static Ticket of(Allocation memory, long offset) {
        return new Ticket(PROCESS, memory.serial, memory.address(), offset, memory.export());
    }

    static Ticket decode(ByteBuffer in) {
        byte[] handle = new byte[Driver.CU_IPC_HANDLE_SIZE];
        in.get(handle);
        return new Ticket(in.getLong(), in.getLong(), in.getLong(), in.getLong(), handle);
    }

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .put(handle)
                .putLong(process)
                .putLong(serial)
                .putLong(base)
                .putLong(offset)
                .array();
    }

    /** The driver refuses to open a handle in the process that made it, where the address itself will do. */
    boolean isLocal() {
        return process == PROCESS;
    }
}
