package io.rankwire.internal.os;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Mapped memory that other processes of the same user can map too. It is a {@code memfd}, reached through
 * {@code /proc/PID/fd}: no size of {@code /dev/shm} limits it, and it vanishes with its last user, even after a kill.
 *
 * <p>The segment has no arena, so that access is cheap. Its user makes sure that nothing touches it after
 * {@link #close}.
 */
@SuppressWarnings("restricted")
public final class SharedFile implements AutoCloseable {
    private static final int MFD_CLOEXEC = 1;
    private static final int PROT_NONE = 0;
    private static final int MAP_SHARED = 1;
    private static final int MAP_FIXED = 0x10;
    private static final int MADV_DONTDUMP = 16;
    private static final int MADV_POPULATE_WRITE = 23;
    private static final int MADV_COLLAPSE = 25;
    private static final int FALLOC_PUNCH_HOLE_KEEP_SIZE = 3;
    private static final int NO_DESCRIPTOR = -1;

    /** Where another process finds the file. The name is unique, and proves that the path leads to the right one. */
    public record Address(long pid, int descriptor, String name, long bytes) {}

    private final Address address;
    private final MemorySegment memory;
    private final int ownDescriptor;

    private SharedFile(Address address, MemorySegment memory, int ownDescriptor) {
        this.address = address;
        this.memory = memory;
        this.ownDescriptor = ownDescriptor;
    }

    /** Creates a file of zeros that takes no memory yet. Its name is {@code rankwire-<purpose>-<random>}. */
    public static SharedFile create(String purpose, long bytes) throws IOException {
        String name = "rankwire-" + purpose + "-"
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        int descriptor;
        try (Arena arena = Arena.ofConfined()) {
            descriptor = Libc.callInt("memfd_create", arena.allocateFrom(name).address(), MFD_CLOEXEC);
        }
        try {
            Libc.callInt("ftruncate", descriptor, bytes);
            Address address = new Address(ProcessHandle.current().pid(), descriptor, name, bytes);
            return new SharedFile(address, map(descriptor, bytes), descriptor);
        } catch (IOException e) {
            Libc.callInt("close", descriptor);
            throw e;
        }
    }

    /** Maps another process's file. */
    public static SharedFile open(Address address) throws IOException {
        String path = "/proc/" + address.pid + "/fd/" + address.descriptor;
        checkLeadsTo(path, address);
        int descriptor;
        try (Arena arena = Arena.ofConfined()) {
            descriptor = Libc.callInt("open", arena.allocateFrom(path).address(), Libc.O_RDWR | Libc.O_CLOEXEC);
        }
        try {
            String opened = "/proc/self/fd/" + descriptor;
            checkLeadsTo(opened, address);
            if (address.bytes <= 0 || address.bytes > Files.size(Path.of(opened))) {
                throw new IOException(path + " is smaller than its owner says");
            }
            return new SharedFile(address, map(descriptor, address.bytes), NO_DESCRIPTOR);
        } finally {
            Libc.callInt("close", descriptor);
        }
    }

    private static void checkLeadsTo(String path, Address address) throws IOException {
        String target;
        try {
            target = Files.readSymbolicLink(Path.of(path)).toString();
        } catch (IOException e) {
            throw new IOException("cannot read " + path + "; the ranks need the same user and PID namespace", e);
        }
        if (!target.equals("/memfd:" + address.name + " (deleted)")) {
            throw new IOException(path + " is not the peer's memory; the ranks need the same PID namespace");
        }
    }

    private static MemorySegment map(int descriptor, long bytes) throws IOException {
        long start = bytes < HugePages.BYTES
                ? Libc.callLong("mmap", 0, bytes, Libc.PROT_READ_WRITE, MAP_SHARED, descriptor, 0)
                : mapAligned(descriptor, bytes);
        // A core dump would read, and so allocate, every page of a sparse file.
        advise(start, bytes, MADV_DONTDUMP);
        return MemorySegment.ofAddress(start).reinterpret(bytes);
    }

    /** A huge page needs an address that is aligned as its offset is, so this reserves more than it maps. The size is in whole pages. */
    private static long mapAligned(int descriptor, long bytes) throws IOException {
        long reserved = Libc.callLong("mmap", 0, bytes + 2 * HugePages.BYTES, PROT_NONE, MAP_SHARED, descriptor, 0);
        long start = HugePages.alignUp(reserved + 1);
        Libc.callLong("mmap", start, bytes, Libc.PROT_READ_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0);
        Libc.callInt("munmap", reserved, start - reserved);
        Libc.callInt("munmap", start + bytes, reserved + 2 * HugePages.BYTES - start);
        return start;
    }

    private static void advise(long start, long bytes, int advice) {
        try {
            Libc.callInt("madvise", start, bytes, advice);
        } catch (IOException olderKernel) {
            // Advice only saves time.
        }
    }

    public Address address() {
        return address;
    }

    public MemorySegment memory() {
        return memory;
    }

    /** Backs a range with pages now, so that a shortage is an exception here and not a SIGBUS later. */
    public void commit(long offset, long bytes) throws IOException {
        long from = HugePages.alignUp(offset);
        long to = (offset + bytes) & -HugePages.BYTES;
        if (from < to && HugePages.ARE_ALLOWED) {
            requestHugePages(from, to);
        }
        Libc.callInt("fallocate", ownDescriptor, 0, offset, bytes);
        advise(memory.address() + offset, bytes, MADV_POPULATE_WRITE);
    }

    /** The kernel makes each from the small pages that are there, of which there must be one, and fills it up with zeros. */
    private void requestHugePages(long from, long to) throws IOException {
        for (long offset = from; offset < to; offset += HugePages.BYTES) {
            Libc.callInt("fallocate", ownDescriptor, 0, offset, 1);
        }
        advise(memory.address() + from, to - from, MADV_COLLAPSE);
    }

    /** Returns a range's pages to the system, in every process that maps them. It then reads as zeros. */
    public void discard(long offset, long bytes) throws IOException {
        Libc.callInt("fallocate", ownDescriptor, FALLOC_PUNCH_HOLE_KEEP_SIZE, offset, bytes);
    }

    /** Unmaps the memory. Its one owner calls this once. */
    @Override
    public void close() {
        try {
            Libc.callInt("munmap", memory.address(), memory.byteSize());
            if (ownDescriptor != NO_DESCRIPTOR) {
                Libc.callInt("close", ownDescriptor);
            }
        } catch (IOException e) {
            throw new IllegalStateException("could not release " + address.name, e);
        }
    }
}
