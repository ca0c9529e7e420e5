package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The payload passes through the channel in pieces, once it has been accepted. That works between any two buffers. */
final class StreamProtocol implements Protocol {
    @Override
    public int id() {
        return Channel.STREAM;
    }

    @Override
    public Protocol.Sender offer(RendezvousSend send) {
        return new Sender(send);
    }

    @Override
    public Protocol.Receiver accept(RendezvousReceive receive, Buffer target) {
        return new Receiver(receive, target);
    }

    static class Sender implements Protocol.Sender {
        final RendezvousSend send;
        private Buffer.@Nullable Reader reader;

        Sender(RendezvousSend send) {
            this.send = send;
        }

        @Override
        public void onAccept(long key) {
            whenReady(this::beginStream);
        }

        final void whenReady(Runnable action) {
            send.transfers.progress.when(() -> send.isDecided() || send.source.isReady(), () -> {
                if (!send.isDecided()) {
                    action.run();
                }
            });
        }

        final void beginStream() {
            send.transfers.streams.add(this);
            send.transfers.progress.requestPoll();
        }

        /** Gives the channel some of the next bytes, and returns how many. It may end the send. */
        final long stream() {
            Transfers transfers = send.transfers;
            long taken = 0;
            try {
                if (send.streamedBytes < send.source.bytes()) {
                    reader = reader != null ? reader : send.source.reader(send.streamedBytes, transfers.progress);
                    taken = reader.streamTo(transfers.channel, send.number);
                }
            } catch (IllegalStateException | InternalError | DeviceFault e) {
                send.onUnreadable(e);
                return 0;
            }
            send.streamedBytes += taken;
            if (send.streamedBytes == send.source.bytes() && transfers.channel.endStream(send.number)) {
                transfers.forget(send);
                send.succeed();
            }
            return taken;
        }

        @Override
        public void onSourceMoved() {
            closeReader();
        }

        @Override
        public void stop() {
            closeReader();
        }

        private void closeReader() {
            if (reader != null) {
                reader.close();
                reader = null;
            }
        }
    }

    static class Receiver implements Protocol.Receiver {
        final RendezvousReceive receive;
        private final Buffer target;
        private final Buffer.Writer writer;
        long streamedBytes;
        /** Once it has, the rest of the stream is read and dropped. */
        private boolean failed;

        Receiver(RendezvousReceive receive, Buffer target) {
            this.receive = receive;
            this.target = target;
            this.writer = target.writer();
        }

        @Override
        public final void start() {
            receive.transfers.progress.when(() -> !receive.isRunBy(this) || target.isReady(), () -> {
                if (receive.isRunBy(this)) {
                    ask();
                }
            });
        }

        void ask() {
            receive.transfers.channel.accept(receive.number, Channel.STREAM, Channel.NO_KEY);
        }

        final @Nullable ByteBuffer target(int length) {
            checkFits(length);
            try {
                return failed ? null : writer.target(length);
            } catch (IllegalStateException | DeviceFault e) {
                fail(new TransferError.BadMemory(e), true);
                return null;
            }
        }

        final void placed(int length) {
            streamedBytes += length;
            try {
                writer.placed(length);
            } catch (DeviceFault e) {
                fail(new TransferError.BadMemory(e), true);
            }
        }

        final void write(MemorySegment buffer, long offset, int length) {
            checkFits(length);
            streamedBytes += length;
            try {
                if (!failed) {
                    writer.write(buffer, offset, length);
                }
            } catch (IllegalStateException | InternalError | DeviceFault e) {
                fail(new TransferError.BadMemory(e), true);
            }
        }

        private void checkFits(int length) {
            if (length > receive.bytes - streamedBytes) {
                throw new ProtocolViolation("more bytes than it offered");
            }
        }

        boolean hasAllBytes() {
            return streamedBytes == receive.bytes;
        }

        final void onEnd() {
            if (!hasAllBytes()) {
                throw new ProtocolViolation("fewer bytes than it offered");
            }
            receive.close();
            receive.transfers.progress.when(this::hasLandedOrFailed, () -> {
                if (!failed) {
                    writer.close();
                    receive.succeed();
                }
            });
        }

        private boolean hasLandedOrFailed() {
            try {
                return failed || writer.hasLanded();
            } catch (DeviceFault e) {
                fail(new TransferError.BadMemory(e), true);
                return true;
            }
        }

        @Override
        public void abandon(TransferError error, boolean senderMayStillWrite) {
            fail(error, streamedBytes > 0);
        }

        final void fail(TransferError error, boolean wrote) {
            if (!failed) {
                failed = true;
                writer.close();
                receive.fail(error, wrote);
            }
        }
    }
}
