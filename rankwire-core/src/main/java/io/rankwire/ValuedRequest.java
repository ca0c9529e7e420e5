package io.rankwire;

import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.p2p.Operation;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link ValueRequest} of an operation. Its value is made once, when it is first asked for. */
final class ValuedRequest<T> extends OperationRequest implements ValueRequest<T> {
    private final Supplier<T> maker;
    private @Nullable T value;
    private @Nullable RankwireException refusal;

    ValuedRequest(Operation operation, Callbacks callbacks, Supplier<T> maker) {
        super(operation, callbacks);
        this.maker = maker;
    }

    @Override
    public T value() {
        result();
        return made();
    }

    private synchronized T made() {
        if (refusal != null) {
            throw refusal;
        }
        try {
            value = value != null ? value : Exceptions.get(maker);
            return value;
        } catch (RankwireException e) {
            refusal = e;
            throw e;
        }
    }
}
