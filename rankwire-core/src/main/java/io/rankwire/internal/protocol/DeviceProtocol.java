package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.DeviceBuffer;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.transport.ProtocolViolation;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The payload goes straight from GPU to GPU, by a {@link Move} of the rank's {@link Mover}: CUDA IPC or NCCL.
 *
 * <pre>
 *   receiver   PROPOSE ticket                     DONE or FAILED
 *   sender                     START ticket, or STOP              the end of a stream: an empty one, or the payload
 * </pre>
 *
 * The sender has the last word, because it may have taken the message back meanwhile or moved it to a copy. So whatever
 * goes wrong with a move, the payload is streamed instead.
 */
final class DeviceProtocol implements Protocol {
    static final int ID = 2;
    private static final int PROPOSE = 0;
    private static final int START = 1;
    private static final int STOP = 2;
    private static final int DONE = 3;
    private static final int FAILED = 4;
    private static final byte[] NO_TICKET = {};

    @Override
    public int id() {
        return ID;
    }

    @Override
    public Protocol.@Nullable Sender offer(RendezvousSend send) {
        return send.source instanceof DeviceBuffer ? new Sender(send) : null;
    }

    @Override
    public Protocol.@Nullable Receiver accept(RendezvousReceive receive, Buffer target) {
        return receive.protocol == ID && receive.bytes > 0 && target instanceof DeviceBuffer device
                ? new Receiver(receive, device)
                : null;
    }

    private static ProtocolViolation unexpected(int step) {
        return new ProtocolViolation("the step " + step + " of a move, out of turn");
    }

    private static final class Sender extends StreamProtocol.Sender {
        private final Transfers transfers;
        private @Nullable Move move;
        private boolean proposed;
        private boolean answered;
        private boolean sourceMoved;

        Sender(RendezvousSend send) {
            super(send);
            this.transfers = send.transfers;
        }

        @Override
        public void onStep(int step, ByteBuffer ticket) {
            switch (step) {
                case PROPOSE -> {
                    send.markAccepted();
                    whenReady(() -> begin(ticket));
                }
                case DONE, FAILED -> onAnswer(step);
                default -> throw unexpected(step);
            }
        }

        private void tell(int step, byte[] ticket) {
            transfers.channel.sendStep(send.number, false, step, ticket);
        }

        private void begin(ByteBuffer ticket) {
            proposed = true;
            sourceMoved = false;
            Move begun = send.source instanceof DeviceBuffer device
                    ? transfers
                            .movers
                            .of(device.place())
                            .send(transfers.peer, device.place(), device.bytes(), ticket.duplicate())
                    : null;
            if (begun == null) {
                tell(STOP, NO_TICKET);
                return;
            }
            move = begun;
            transfers.progress.when(() -> send.isDecided() || begun.isPrepared(), () -> {
                if (!send.isDecided()) {
                    start(begun, ticket);
                }
            });
        }

        private void start(Move begun, ByteBuffer ticket) {
            if (begun.failure() != null) {
                tell(STOP, NO_TICKET);
                return;
            }
            tell(START, begun.ticket());
            begun.start(List.of(ticket));
            transfers.progress.when(begun::isOver, () -> {
                if (begun.failure() != null && !answered && !send.isDecided()) {
                    tell(STOP, NO_TICKET);
                }
            });
        }

        private void onAnswer(int step) {
            if (send.isDecided()) {
                return;
            }
            if (!proposed || answered) {
                throw unexpected(step);
            }
            answered = true;
            Move own = move;
            if (own != null && step == FAILED) {
                own.cancel();
            }
            transfers.progress.when(() -> own == null || own.isOver(), () -> {
                if (!send.isDecided()) {
                    boolean delivered = step == DONE && own != null && own.failure() == null && !sourceMoved;
                    send.streamedBytes = delivered ? send.source.bytes() : 0;
                    beginStream();
                }
            });
        }

        @Override
        public void onSourceMoved() {
            sourceMoved = true;
            super.onSourceMoved();
        }

        @Override
        public void stop() {
            if (move != null) {
                move.cancel();
            }
            super.stop();
        }

        @Override
        public boolean hasLetGo() {
            return move == null || move.hasLetGo();
        }
    }

    private static final class Receiver extends StreamProtocol.Receiver {
        private final Transfers transfers;
        private final Place target;
        private @Nullable Move move;
        private boolean started;
        private boolean watched;

        Receiver(RendezvousReceive receive, DeviceBuffer target) {
            super(receive, target);
            this.transfers = receive.transfers;
            this.target = target.place();
        }

        @Override
        void ask() {
            move = transfers.movers.of(target).receive(transfers.peer, target, receive.bytes);
            if (move == null) {
                super.ask();
            } else {
                transfers.channel.sendStep(receive.number, true, PROPOSE, move.ticket());
            }
        }

        @Override
        public void onStep(int step, ByteBuffer ticket) {
            Move own = move;
            if (own == null || (step != STOP && (step != START || started))) {
                throw unexpected(step);
            }
            if (step == START) {
                started = true;
                own.start(List.of(ticket));
            } else {
                own.cancel();
            }
            if (!watched) {
                watched = true;
                transfers.progress.when(own::isOver, () -> report(own));
            }
        }

        private void report(Move own) {
            if (receive.isRunBy(this)) {
                transfers.channel.sendStep(receive.number, true, own.failure() == null ? DONE : FAILED, NO_TICKET);
            }
        }

        @Override
        boolean hasAllBytes() {
            return super.hasAllBytes()
                    || (streamedBytes == 0 && move != null && move.isOver() && move.failure() == null);
        }

        @Override
        public void abandon(TransferError error, boolean senderMayStillWrite) {
            Move own = move;
            if (own != null) {
                own.cancel();
            }
            transfers.progress.when(() -> own == null || own.isOver(), () -> fail(error, started || streamedBytes > 0));
        }
    }
}
