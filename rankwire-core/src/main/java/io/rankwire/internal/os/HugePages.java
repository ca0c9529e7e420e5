package io.rankwire.internal.os;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The transparent huge pages of Linux. Beside as many small ones, one is several times as quick to get, to map in a peer and to free,
 * and a walk down a column of a grid misses the TLB far less.
 */
final class HugePages {
    /** Where they have another size, the kernel ignores the request. */
    static final long BYTES = 2 << 20;

    /**
     * The kernel grants a direct request whatever its settings say. A guest still keeps out where the administrator has turned huge
     * pages off. The setting for shared memory says nothing about that, since its default is "never".
     */
    static final boolean ARE_ALLOWED = readSetting();

    private HugePages() {}

    private static boolean readSetting() {
        try {
            return !Files.readString(Path.of("/sys/kernel/mm/transparent_hugepage/enabled"))
                    .contains("[never]");
        } catch (IOException none) {
            return false;
        }
    }

    static long alignUp(long address) {
        return (address + BYTES - 1) & -BYTES;
    }
}
