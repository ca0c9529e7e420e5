package io.rankwire;

import io.rankwire.internal.engine.Operation;
import java.util.List;

/** Waits on several requests at once. */
final class Requests {
    private Requests() {}

    static void awaitAll(Request[] requests) {
        for (Request request : requests) {
            operation(request);
        }
        Operation.awaitAll(requests, Requests::operation);
    }

    static int awaitAny(List<? extends Request> requests) {
        if (requests.isEmpty()) {
            throw new IllegalArgumentException("awaitAny needs at least one request, or it could never return");
        }
        return Operation.awaitAny(requests.stream().map(Requests::operation).toArray(Operation[]::new));
    }

    private static Operation operation(Request request) {
        if (request instanceof Operation operation) {
            return operation;
        }
        if (Arguments.present(request, "a request") instanceof NewTensorRequest wrapper) {
            return wrapper.receive;
        }
        throw new IllegalArgumentException(request.getClass().getName() + " is not a request that Rankwire made");
    }
}
