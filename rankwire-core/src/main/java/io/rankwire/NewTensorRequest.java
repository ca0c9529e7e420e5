package io.rankwire;

import io.rankwire.internal.engine.Receive;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A receive into a new tensor. However it is awaited, it gives the same {@link Message}. */
final class NewTensorRequest implements MessageRequest {
    private record Received(Status status, Tensor tensor) implements Message {
        @Override
        public int source() {
            return status.source();
        }

        @Override
        public int tag() {
            return status.tag();
        }

        @Override
        public DType dtype() {
            return status.dtype();
        }

        @Override
        public long[] shape() {
            return status.shape();
        }

        @Override
        public String toString() {
            return "Message(source=" + source() + ", tag=" + tag() + ", " + tensor + ")";
        }
    }

    final Receive receive;
    private @Nullable Message message;

    NewTensorRequest(Receive receive) {
        this.receive = receive;
    }

    /** Waits as a blocking call does. */
    Message finish() {
        return message(receive.finish());
    }

    private synchronized Message message(Status status) {
        if (message == null) {
            message = new Received(status, new Tensor(receive.allocated(), false));
        }
        return message;
    }

    @Override
    public Message await() {
        return message(receive.await());
    }

    @Override
    public boolean await(Duration limit) {
        return receive.await(limit);
    }

    @Override
    public boolean isDone() {
        return receive.isDone();
    }

    @Override
    public boolean cancel() {
        return receive.cancel();
    }

    @Override
    public CompletableFuture<Status> toFuture() {
        return receive.toFuture(this::await);
    }

    @Override
    public String toString() {
        return receive.toString();
    }
}
