package io.rankwire.internal.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import org.jspecify.annotations.Nullable;

/** The JVM's optimising compiler, as Linux shows its thread. Anywhere else it never seems busy. */
public final class JitCompiler {
    /** How the thread's {@code stat} goes on after its number. The kernel cuts the name short. Its state comes next. */
    private static final String NAME = " (C2 CompilerThre) ";

    private static final byte[] START = new byte[32];
    private static final @Nullable RandomAccessFile STAT = find();

    private JitCompiler() {}

    /** The first such thread lasts as long as the JVM, and further ones come and go. */
    private static @Nullable RandomAccessFile find() {
        File[] threads = new File("/proc/self/task").listFiles();
        for (File thread : threads == null ? new File[0] : threads) {
            File stat = new File(thread, "stat");
            try (var in = new FileInputStream(stat)) {
                if (new String(in.readNBytes(START.length), ISO_8859_1).contains(NAME)) {
                    return new RandomAccessFile(stat, "r");
                }
            } catch (IOException ended) {
                // It is not the thread that is wanted.
            }
        }
        return null;
    }

    /** Returns whether it is running, or waiting for a core. */
    public static synchronized boolean isBusy() {
        if (STAT == null) {
            return false;
        }
        try {
            STAT.seek(0);
            STAT.readFully(START);
        } catch (IOException e) {
            return false;
        }
        int nameStart = 0;
        while (START[nameStart] != ' ') {
            nameStart++;
        }
        return START[nameStart + NAME.length()] == 'R';
    }
}
