package io.rankwire.cli.doctor;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.os.Host;
import io.rankwire.internal.os.SharedFile;
import java.io.IOException;
import java.util.List;

/** Tries each step to shared memory, through the code that ranks use. */
final class MemoryChecks {
    static final long TRIAL_BYTES = 64 << 10;

    private static final long PATTERN = 0x0123_4567_89AB_CDEFL;

    private MemoryChecks() {}

    static Finding nativeAccess() {
        try {
            Host.memoryBytes();
            return Finding.ok(
                    "native access", "allowed; start ranks by hand with --enable-native-access=ALL-UNNAMED too");
        } catch (IOException e) {
            return Finding.limited(
                    "native access",
                    String.valueOf(e.getMessage()),
                    "Without it ranks use TCP, and inspect needs --address.");
        }
    }

    static Finding memfd() {
        try (SharedFile file = SharedFile.create("doctor", TRIAL_BYTES)) {
            file.commit(0, TRIAL_BYTES);
            if (SharedHeap.obstacle().isPresent()) {
                throw new IOException(SharedHeap.obstacle().get());
            }
            return Finding.ok("memfd", "tensors can live in shared memory, whatever the size of /dev/shm");
        } catch (IOException e) {
            return Finding.limited(
                    "memfd",
                    "ranks will use TCP: " + e.getMessage(),
                    "It needs native access, a seccomp profile that allows memfd_create, and no ulimit -v or -f.");
        }
    }

    /** Fills a file for {@link #peerMemory} in another process, and returns the words that lead there. */
    static List<String> offer(SharedFile file) {
        file.memory().set(JAVA_LONG, 0, PATTERN);
        SharedFile.Address address = file.address();
        return List.of(Long.toString(address.pid()), Integer.toString(address.descriptor()), address.name());
    }

    static Finding peerMemory(List<String> offer) {
        try {
            if (offer.isEmpty()) {
                throw new IOException("the other process has no memfd");
            }
            var address = new SharedFile.Address(
                    Long.parseLong(offer.get(0)), Integer.parseInt(offer.get(1)), offer.get(2), TRIAL_BYTES);
            try (SharedFile file = SharedFile.open(address)) {
                if (file.memory().get(JAVA_LONG, 0) != PATTERN) {
                    throw new IOException("the mapping does not show what the other process wrote");
                }
            }
            return Finding.ok("peer memory", "mapped another process's memory through /proc");
        } catch (IOException e) {
            return Finding.limited(
                    "peer memory",
                    "ranks will use TCP: " + e.getMessage(),
                    "It needs memfd, /proc, one user and PID namespace for all ranks, and a java without setcap.");
        }
    }
}
