package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A copy within this rank, in steps between which the engine does other work. */
public final class LocalCopy implements Task {
    private final Supplier<@Nullable Buffer> source;
    private final Buffer target;
    private final Consumer<@Nullable TransferError> then;
    private long copiedBytes;

    private LocalCopy(Supplier<@Nullable Buffer> source, Buffer target, Consumer<@Nullable TransferError> then) {
        this.source = source;
        this.target = target;
        this.then = then;
    }

    /**
     * Fills a buffer that is ready.
     *
     * @param source gives the bytes before each step, since they may move; or null to end the copy early
     * @param then takes the error, if there is one
     */
    public static void start(
            ProgressEngine progress,
            Supplier<@Nullable Buffer> source,
            Buffer target,
            Consumer<@Nullable TransferError> then) {
        progress.schedule(new LocalCopy(source, target, then));
    }

    @Override
    public Step step() {
        Buffer from = source.get();
        if (from != null) {
            long length = Math.min(from.stepBytesTo(target), target.bytes() - copiedBytes);
            try {
                from.copyTo(copiedBytes, target, copiedBytes, length);
            } catch (IllegalStateException | InternalError | DeviceFault e) {
                then.accept(new TransferError.BadMemory(e));
                return Step.DONE;
            }
            copiedBytes += length;
            if (copiedBytes < target.bytes()) {
                return Step.WORKED;
            }
        }
        then.accept(null);
        return Step.DONE;
    }
}
