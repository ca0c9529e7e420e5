package io.rankwire;

import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.p2p.AllocatingReceive;
import io.rankwire.internal.p2p.Result;
import org.jspecify.annotations.Nullable;

/** A receive into a new tensor. However it is awaited, it gives the same {@link Message}. */
final class NewTensorRequest extends OperationRequest implements MessageRequest {
    private static final class Received extends MessageStatus implements Message {
        private final Tensor tensor;

        Received(Result result, Tensor tensor) {
            super(result);
            this.tensor = tensor;
        }

        @Override
        public Tensor tensor() {
            return tensor;
        }

        @Override
        public String toString() {
            return "Message(source=" + source() + ", tag=" + tag() + ", " + tensor + ")";
        }
    }

    private final AllocatingReceive receive;
    private @Nullable Message message;

    NewTensorRequest(AllocatingReceive receive, Callbacks callbacks) {
        super(receive, callbacks);
        this.receive = receive;
    }

    /** Waits as a blocking call does. */
    Message finish() {
        return message(Exceptions.get(receive::finish));
    }

    @Override
    public Message await() {
        return message(result());
    }

    private synchronized Message message(Result result) {
        if (message == null) {
            message = new Received(result, new Tensor(receive.allocated(), false));
        }
        return message;
    }
}
