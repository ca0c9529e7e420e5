package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Advisory locks on whole files, which hold between threads as well as between processes, and which no interrupt
 * breaks.
 *
 * <p>They are {@code flock} locks, as PyTorch's are. Where the C library cannot be called they are the JDK's own,
 * which on Linux neither see {@code flock} locks nor are seen by them.
 */
public final class FileLocks {
    private static final int LOCK_SH = 1;
    private static final int LOCK_EX = 2;
    private static final int LOCK_NB = 4;
    private static final int LOCK_UN = 8;
    private static final int ENOENT = 2;
    private static final int EWOULDBLOCK = 11;

    /** The JDK locks that this JVM holds. Its monitor also guards their fields. */
    private static final Map<Path, JdkHold> JDK_HOLDS = new HashMap<>();

    private FileLocks() {}

    /**
     * Locks a file if that takes no waiting, and otherwise returns null.
     *
     * @param path the file, with links resolved
     * @throws NoSuchFileException if the file is absent and {@code create} is false
     */
    public static @Nullable Lock tryLock(Path path, boolean shared, boolean create) throws IOException {
        while (true) {
            Lock lock = null;
            try {
                Object identity = identity(path);
                lock = Libc.obstacle().isEmpty() ? tryFlock(path, shared) : tryJdkLock(path, shared);
                // The last holder may have removed the file meanwhile, and a lock on that keeps nobody out.
                if (lock == null || Objects.equals(identity, identity(path))) {
                    Lock granted = lock;
                    lock = null;
                    return granted;
                }
            } catch (NoSuchFileException e) {
                if (!create) {
                    throw e;
                }
                createIfAbsent(path);
            } finally {
                if (lock != null) {
                    lock.close();
                }
            }
        }
    }

    private static @Nullable Object identity(Path path) throws IOException {
        return Files.readAttributes(path, BasicFileAttributes.class).fileKey();
    }

    private static void createIfAbsent(Path path) throws IOException {
        synchronized (JDK_HOLDS) {
            if (!JDK_HOLDS.containsKey(path) || Files.notExists(path)) {
                open(path).close();
            }
        }
    }

    /** Unlike a channel, this kind of file is not closed by an interrupt. */
    private static RandomAccessFile open(Path path) throws IOException {
        return new RandomAccessFile(path.toFile(), "rw");
    }

    private static @Nullable Lock tryFlock(Path path, boolean shared) throws IOException {
        int descriptor = openDescriptor(path);
        try {
            Libc.callInt("flock", descriptor, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB);
            return new Flock(path, descriptor);
        } catch (Libc.Failure e) {
            Libc.callInt("close", descriptor);
            if (e.errno == EWOULDBLOCK) {
                return null;
            }
            throw e;
        }
    }

    private static int openDescriptor(Path path) throws IOException {
        Charset names = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"), Charset.defaultCharset());
        byte[] name = path.toString().getBytes(names);
        try (Arena arena = Arena.ofConfined()) {
            long terminated = arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(name, name.length + 1))
                    .address();
            return Libc.callInt("open", terminated, Libc.O_RDWR | Libc.O_CLOEXEC);
        } catch (Libc.Failure e) {
            throw e.errno == ENOENT ? new NoSuchFileException(path.toString()) : e;
        }
    }

    private static @Nullable Lock tryJdkLock(Path path, boolean shared) throws IOException {
        synchronized (JDK_HOLDS) {
            JdkHold hold = JDK_HOLDS.get(path);
            if (hold == null) {
                RandomAccessFile file = open(path);
                try {
                    if (file.getChannel().tryLock(0, Long.MAX_VALUE, shared) == null) {
                        return null;
                    }
                    hold = new JdkHold(shared, file);
                    JDK_HOLDS.put(path, hold);
                } finally {
                    if (hold == null) {
                        file.close();
                    }
                }
            } else if (!shared || !hold.shared) {
                return null;
            }
            hold.holders++;
            return new JdkLock(path, hold);
        }
    }

    /** A lock that is held, for one thread at a time. Closing it again does nothing. */
    public abstract static sealed class Lock implements Closeable {
        final Path path;
        private @Nullable RandomAccessFile file;
        private boolean closed;

        private Lock(Path path) {
            this.path = path;
        }

        /** Returns the locked file, which the lock closes. Do not open it otherwise: that can drop a JDK lock. */
        public final RandomAccessFile file() throws IOException {
            if (file == null) {
                file = open(path);
            }
            return file;
        }

        @Override
        public final void close() throws IOException {
            if (!closed) {
                closed = true;
                release(file);
            }
        }

        abstract void release(@Nullable RandomAccessFile opened) throws IOException;
    }

    private static final class Flock extends Lock {
        private final int descriptor;

        Flock(Path path, int descriptor) {
            super(path);
            this.descriptor = descriptor;
        }

        @Override
        void release(@Nullable RandomAccessFile opened) throws IOException {
            try {
                if (opened != null) {
                    opened.close();
                }
                // A child that is being started has a copy of the descriptor, which would keep the lock alive.
                Libc.callInt("flock", descriptor, LOCK_UN);
            } finally {
                Libc.callInt("close", descriptor);
            }
        }
    }

    /**
     * A JDK lock belongs to the whole process, and closing any descriptor of its file drops it. So the holders in this
     * JVM share one, and their files stay open until the last has left.
     */
    private static final class JdkHold {
        final boolean shared;
        final List<RandomAccessFile> files = new ArrayList<>();
        int holders;

        JdkHold(boolean shared, RandomAccessFile locked) {
            this.shared = shared;
            files.add(locked);
        }
    }

    private static final class JdkLock extends Lock {
        private final JdkHold hold;

        JdkLock(Path path, JdkHold hold) {
            super(path);
            this.hold = hold;
        }

        @Override
        void release(@Nullable RandomAccessFile opened) throws IOException {
            synchronized (JDK_HOLDS) {
                if (opened != null) {
                    hold.files.add(opened);
                }
                if (--hold.holders == 0) {
                    JDK_HOLDS.remove(path);
                    for (RandomAccessFile each : hold.files.reversed()) {
                        each.close();
                    }
                }
            }
        }
    }
}
