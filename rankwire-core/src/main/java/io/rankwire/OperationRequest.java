package io.rankwire;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Result;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The {@link Request} of an operation. As a supplier, it shows that to the backend which made it. */
class OperationRequest implements Request, Supplier<Operation> {
    private final Operation operation;

    private final Callbacks callbacks;

    OperationRequest(Operation operation, Callbacks callbacks) {
        this.callbacks = callbacks;
        this.operation = operation;
    }

    @Override
    public final Operation get() {
        return operation;
    }

    @Override
    public Status await() {
        return new MessageStatus(result());
    }

    final Result result() {
        try {
            return operation.await();
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    @Override
    public final boolean await(Duration limit) {
        long nanos = TimeUnit.NANOSECONDS.convert(Arguments.present(limit, "the limit"));
        return Exceptions.get(() -> operation.await(nanos));
    }

    @Override
    public final boolean isDone() {
        return operation.isDone();
    }

    @Override
    public final boolean cancel() {
        return operation.cancel();
    }

    @Override
    public final CompletableFuture<Status> toFuture() {
        return callbacks.futureOf(operation, this::await, Exceptions::of);
    }

    @Override
    public final String toString() {
        return operation.toString();
    }
}
