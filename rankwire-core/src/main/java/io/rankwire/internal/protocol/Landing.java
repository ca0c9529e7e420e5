package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import org.jspecify.annotations.Nullable;

/** Puts a whole payload that is on the host into its buffer, in steps, and frees it. */
public final class Landing implements Task {
    private final ProgressEngine progress;
    private final Block payload;
    private final Buffer target;
    private final Buffer.Writer writer;
    private final Recipient recipient;
    private long writtenBytes;
    private @Nullable Throwable fault;

    private Landing(ProgressEngine progress, Block payload, Buffer target, Recipient recipient) {
        this.progress = progress;
        this.payload = payload;
        this.target = target;
        this.writer = target.writer();
        this.recipient = recipient;
    }

    public static void start(ProgressEngine progress, Block payload, Buffer target, Recipient recipient) {
        if (target instanceof HostBuffer host && host.bytes() <= STEP_BYTES) {
            EagerProtocol.land(payload.memory(), 0, host.memory(), host.offset(), host.bytes(), recipient);
            payload.free();
        } else {
            new Landing(progress, payload, target, recipient).resume();
        }
    }

    private void resume() {
        progress.when(this::mayGoOn, () -> progress.schedule(this));
    }

    /** Returns whether the next step need not wait for a GPU. */
    private boolean mayGoOn() {
        try {
            if (!target.isReady()) {
                Throwable cause = progress.abortCause();
                fault = cause == null ? null : new DeviceFault("the world was aborted: " + cause);
                return fault != null;
            }
            return fault != null || (writtenBytes < target.bytes() ? writer.hasRoom() : writer.hasLanded());
        } catch (DeviceFault e) {
            fault = e;
            return true;
        }
    }

    @Override
    public Step step() {
        if (!mayGoOn()) {
            resume();
            return Step.DONE;
        }
        if (fault == null && writtenBytes < target.bytes()) {
            write((int) Math.min(target.stepBytesTo(HostBuffer.EMPTY), target.bytes() - writtenBytes));
            return Step.WORKED;
        }
        writer.close();
        payload.free();
        if (fault == null) {
            recipient.onReceived();
        } else {
            recipient.onFailed(new TransferError.BadMemory(fault), writtenBytes > 0);
        }
        return Step.DONE;
    }

    private void write(int length) {
        long offset = writtenBytes;
        writtenBytes += length;
        try {
            writer.write(payload.memory(), offset, length);
        } catch (IllegalStateException | InternalError | DeviceFault e) {
            fault = e;
        }
    }
}
