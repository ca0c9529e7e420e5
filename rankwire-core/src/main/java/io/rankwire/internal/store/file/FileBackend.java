package io.rankwire.internal.store.file;

import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.FileLocks;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreBackend;
import io.rankwire.internal.store.Table;
import io.rankwire.internal.store.TableBackend;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A store in a file, which each step opens and locks as PyTorch does: shared to read, exclusive to write. The threads
 * of one user take turns, since readers that overlap would never leave the lock to a writer.
 *
 * <p>PyTorch's counters cannot tell a live user from a killed one, so each of our users also holds a shared lock on a
 * companion file, which the system drops when it dies. That lock is taken, tested and dropped only under the store's
 * exclusive lock. It has a file of its own because NFS makes all locks on one file conflict.
 */
public final class FileBackend extends TableBackend {
    private static final long FIRST_POLL_NANOS = 100_000;
    private static final long LONGEST_POLL_NANOS = 10_000_000;
    private static final int COPY_BYTES = 64 << 10;

    private final Path path;
    private final Path companion;
    private final int worldSize;
    private final Duration timeout;
    private final FileLog log = new FileLog();
    private final Semaphore turn = new Semaphore(1, true);
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile FileLocks.@Nullable Lock signOfLife;

    private FileBackend(Path path, int worldSize, Duration timeout) {
        this.path = path;
        this.companion = Path.of(path.toString().concat(".alive"));
        this.worldSize = worldSize;
        this.timeout = timeout;
    }

    /** Without a test for ephemeral keys, the opener may belong to the same run as those who have left. */
    public static FileBackend open(Path path, int worldSize, Duration timeout, @Nullable Predicate<String> ephemeral) {
        try {
            FileBackend backend = new FileBackend(locate(path.toAbsolutePath()), worldSize, timeout);
            backend.join(ephemeral);
            return backend;
        } catch (IOException e) {
            throw new Failure("cannot open the file store " + path + ": " + e.getMessage(), e);
        }
    }

    /** Resolves links, so that all users of one file agree on its companion. */
    private static Path locate(Path path) throws IOException {
        Path folder = path.getParent();
        if (folder == null || Files.isDirectory(path)) {
            throw new IOException("it is a folder; name a file");
        }
        if (!Files.isDirectory(folder)) {
            throw new IOException("the folder " + folder + " does not exist; create it first");
        }
        try {
            return path.toRealPath();
        } catch (NoSuchFileException e) {
            return folder.toRealPath().resolve(path.getFileName());
        }
    }

    private void join(@Nullable Predicate<String> ephemeral) throws IOException {
        try (FileLocks.Lock lock = lock(false, true, Deadline.after(timeout))) {
            Table table = log.catchUp(lock.file());
            FileUsers users = new FileUsers(table, worldSize);
            if (nobodyLives()) {
                users.countTheDead();
            }
            if (ephemeral != null && users.areAllGone()) {
                keysOf(table, ephemeral).forEach(table::delete);
                users.forgetTheDeparted();
            } else if (users.outlivedItsWorld()) {
                if (!keysOf(table, _ -> true).isEmpty()) {
                    Warnings.log(
                            this + " starts empty, since all users of an earlier run have gone, and not all closed it;"
                                    + " that run's keys are now in " + setAside(lock.file()));
                }
                log.erase(lock.file());
            }
            FileLocks.Lock sign = FileLocks.tryLock(companion, true, true);
            if (sign == null) {
                throw new IOException("another program has locked " + companion);
            }
            try {
                users.enter();
                log.commit(lock.file());
            } catch (IOException | RuntimeException e) {
                sign.close();
                throw e;
            }
            signOfLife = sign;
        }
    }

    /**
     * Copies the file for its owner alone, and returns the copy's path. It reads the open file, since closing another
     * descriptor would drop a lock of the JDK's.
     */
    private Path setAside(RandomAccessFile file) throws IOException {
        Path draft = Files.createTempFile(path.getParent(), "rankwire", ".old");
        try {
            try (OutputStream copy = Files.newOutputStream(draft)) {
                byte[] chunk = new byte[COPY_BYTES];
                file.seek(0);
                for (int count = file.read(chunk); count >= 0; count = file.read(chunk)) {
                    copy.write(chunk, 0, count);
                }
            }
            return Files.move(draft, Path.of(path + ".old"), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Returns the users' keys that pass a test, which sees them as the users wrote them. */
    private static List<Key> keysOf(Table table, Predicate<String> test) {
        return table.keys().stream()
                .filter(key -> key.toString().startsWith(Key.USERS)
                        && test.test(key.toString().substring(1)))
                .toList();
    }

    private boolean nobodyLives() throws IOException {
        try (FileLocks.Lock sole = FileLocks.tryLock(companion, false, true)) {
            return sole != null;
        }
    }

    @Override
    protected <T extends @Nullable Object> T read(Function<Table, T> step) {
        return run(step, true, Deadline.after(timeout));
    }

    @Override
    protected <T extends @Nullable Object> T write(Function<Table, T> step) {
        return run(step, false, Deadline.after(timeout));
    }

    @Override
    protected boolean awaitUntil(Predicate<Table> condition, Deadline deadline) {
        Function<Table, Boolean> test = condition::test;
        for (long nanos = FIRST_POLL_NANOS; !run(test, true, deadline); nanos = longer(nanos)) {
            if (deadline.hasPassed()) {
                return false;
            }
            deadline.pause(nanos, this);
        }
        return true;
    }

    private <T extends @Nullable Object> T run(Function<Table, T> step, boolean shared, Deadline deadline) {
        ensureOpen();
        if (!deadline.withGrace().acquire(turn)) {
            throw Thread.currentThread().isInterrupted()
                    ? Deadline.interrupted(this)
                    : lockTimeout(deadline.withGrace());
        }
        try (FileLocks.Lock lock = lock(shared, false, deadline)) {
            synchronized (log) {
                ensureOpen();
                T result = step.apply(log.catchUp(lock.file()));
                log.commit(lock.file());
                return result;
            }
        } catch (IOException e) {
            ensureOpen();
            String reason = e instanceof NoSuchFileException ? "it was removed while in use" : e.getMessage();
            throw new Failure("cannot use " + this + ": " + reason, e);
        } finally {
            turn.release();
        }
    }

    private void ensureOpen() {
        if (closed.get()) {
            throw StoreBackend.closed(this);
        }
    }

    /** Polls, since a thread that blocks in the system call heeds neither a deadline nor an interrupt. */
    private FileLocks.Lock lock(boolean shared, boolean create, Deadline limit) throws IOException {
        Deadline deadline = limit.withGrace();
        Deadline grace = Deadline.afterNanos(Deadline.GRACE_NANOS);
        boolean interrupted = false;
        try {
            for (long nanos = FIRST_POLL_NANOS; ; nanos = longer(nanos)) {
                FileLocks.Lock lock = FileLocks.tryLock(path, shared, create);
                if (lock != null) {
                    return lock;
                }
                interrupted |= Thread.interrupted();
                if (interrupted && grace.hasPassed()) {
                    throw Deadline.interrupted(this);
                }
                if (deadline.hasPassed()) {
                    throw lockTimeout(deadline);
                }
                LockSupport.parkNanos(nanos);
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Failure lockTimeout(Deadline deadline) {
        return new Failure.Timeout(
                "waited " + deadline + " for the lock on " + this + "; a stopped process may hold it");
    }

    private static long longer(long pollNanos) {
        return Math.min(2 * pollNanos, LONGEST_POLL_NANOS);
    }

    @Override
    public void close() {
        FileLocks.Lock sign = signOfLife;
        if (closed.getAndSet(true) || sign == null) {
            return;
        }
        try (sign) {
            leave(sign);
        } catch (IOException | Failure e) {
            // The worst outcome is a file that stays, which the next opener copes with.
            Warnings.log("could not tidy up " + this + ": " + e.getMessage());
        }
    }

    private void leave(FileLocks.Lock sign) throws IOException {
        try (FileLocks.Lock lock = lock(false, false, Deadline.after(timeout))) {
            sign.close();
            if (nobodyLives()) {
                Files.deleteIfExists(companion);
            }
            synchronized (log) {
                boolean last = new FileUsers(log.catchUp(lock.file()), worldSize).leave();
                log.commit(lock.file());
                if (last) {
                    // Emptied first for systems that do not remove an open file.
                    log.erase(lock.file());
                    Files.deleteIfExists(path);
                }
            }
        } catch (NoSuchFileException e) {
            Files.deleteIfExists(companion);
        }
    }

    @Override
    public String toString() {
        return "the file store " + path;
    }
}
