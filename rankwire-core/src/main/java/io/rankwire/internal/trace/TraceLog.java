package io.rankwire.internal.trace;

import io.rankwire.internal.config.Settings;
import io.rankwire.internal.diagnose.Warnings;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A process's latest operations, in a mapped file that its launcher reads afterwards. Unlike a flight recording, it is
 * complete however the process ends, holds the operations that never ended, and shares its clock with the other ranks.
 * Thread-safe.
 */
public final class TraceLog {

    /** How many operations a log keeps. Viewers cannot open traces of many more. */
    public static final int CAPACITY = 100_000;

    private static final int SLOTS_PER_GROWTH = 1000;
    private static final @Nullable TraceLog OF_PROCESS = openIfAsked();

    private final RandomAccessFile file;
    private final ByteBuffer slots;
    private int capacity = CAPACITY;
    private long added;

    TraceLog(Path path) throws IOException {
        file = new RandomAccessFile(path.toFile(), "rw");
        try {
            slots = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, (long) CAPACITY * TraceSlot.BYTES);
            reserveFrom(0);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Returns the log of all worlds in this process, or null if no trace is wanted. */
    public static @Nullable TraceLog ofProcess() {
        return OF_PROCESS;
    }

    private static @Nullable TraceLog openIfAsked() {
        String folder = System.getenv(Settings.TRACE_FOLDER);
        try {
            return folder == null ? null : new TraceLog(Files.createTempFile(Path.of(folder), "rank", ".log"));
        } catch (IOException e) {
            Warnings.log("this rank will be missing from the trace: " + e);
            return null;
        }
    }

    /** Adds an operation, in place of the oldest if the log is full. Returns its entry's number. */
    public synchronized long add(Activity activity) {
        if (added > 0 && added < capacity && added % SLOTS_PER_GROWTH == 0) {
            try {
                reserveFrom(added);
            } catch (IOException diskFull) {
                capacity = (int) added;
            }
        }
        write(added, activity);
        return added++;
    }

    /** Updates an entry, or adds it again if it has been pushed out. */
    public synchronized void replace(long entry, Activity activity) {
        if (added - entry > capacity) {
            add(activity);
        } else {
            write(entry, activity);
        }
    }

    /** Writes zeros, so that a full disk is an exception here and not a fault in the mapping. */
    private void reserveFrom(long slot) throws IOException {
        file.seek(slot * TraceSlot.BYTES);
        file.write(new byte[SLOTS_PER_GROWTH * TraceSlot.BYTES]);
    }

    private void write(long entry, Activity activity) {
        TraceSlot.write(slots.slice((int) (entry % capacity) * TraceSlot.BYTES, TraceSlot.BYTES), activity);
    }

    /** Reads the log of a process that has ended, in no particular order. */
    public static List<Activity> read(Path path) throws IOException {
        List<Activity> activities = new ArrayList<>();
        try (var in = Files.newInputStream(path)) {
            int before;
            do {
                before = activities.size();
                ByteBuffer block = ByteBuffer.wrap(in.readNBytes(SLOTS_PER_GROWTH * TraceSlot.BYTES));
                for (int at = 0; at + TraceSlot.BYTES <= block.limit(); at += TraceSlot.BYTES) {
                    TraceSlot.read(block.slice(at, TraceSlot.BYTES)).ifPresent(activities::add);
                }
            } while (activities.size() > before);
        }
        return activities;
    }
}
