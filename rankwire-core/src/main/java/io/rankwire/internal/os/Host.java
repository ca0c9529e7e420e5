package io.rankwire.internal.os;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Facts about the machine that this process runs on. */
public final class Host {
    private static final int SC_PAGESIZE = 30;
    private static final int SC_NPROCESSORS_ONLN = 84;
    private static final int SC_PHYS_PAGES = 85;

    private Host() {}

    public static int onlineCpus() throws IOException {
        return (int) Libc.callLong("sysconf", SC_NPROCESSORS_ONLN);
    }

    public static long memoryBytes() throws IOException {
        return Libc.callLong("sysconf", SC_PHYS_PAGES) * Libc.callLong("sysconf", SC_PAGESIZE);
    }

    /**
     * Returns text that is equal for processes on one host. A network namespace counts as a host of its own, as it does
     * for the program that made it.
     */
    public static String identity() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip() + " "
                    + Files.readSymbolicLink(Path.of("/proc/self/ns/net"));
        } catch (IOException notLinux) {
            try {
                return InetAddress.getLocalHost().getHostName();
            } catch (IOException e) {
                return "unknown";
            }
        }
    }
}
