package io.rankwire;

import io.rankwire.internal.engine.Operation;
import io.rankwire.internal.error.Failure;
import java.util.List;

/** Waits on several requests at once. */
final class Requests {
    private Requests() {}

    static void awaitAll(Request[] requests) {
        for (Request request : requests) {
            operation(request);
        }
        try {
            Operation.awaitAll(requests, Requests::operation);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    static int awaitAny(List<? extends Request> requests) {
        if (requests.isEmpty()) {
            throw new IllegalArgumentException("awaitAny needs at least one request, or it could never return");
        }
        return Exceptions.get(() ->
                Operation.awaitAny(requests.stream().map(Requests::operation).toArray(Operation[]::new)));
    }

    private static Operation operation(Request request) {
        if (Arguments.present(request, "a request") instanceof OperationRequest made) {
            return made.get();
        }
        throw new IllegalArgumentException(request.getClass().getName() + " is not a request that Rankwire made");
    }
}
