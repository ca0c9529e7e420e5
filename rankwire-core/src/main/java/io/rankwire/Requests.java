package io.rankwire;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.progress.Wait;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.RandomAccess;

/** Waits on several requests at once. */
final class Requests {
    private Requests() {}

    @NotInlined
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
        List<? extends Request> indexed = requests instanceof RandomAccess ? requests : new ArrayList<>(requests);
        List<Operation> operations = new AbstractList<>() {
            @Override
            public Operation get(int index) {
                return operation(indexed.get(index));
            }

            @Override
            public int size() {
                return indexed.size();
            }
        };
        // The rest of a long list is checked only as far as the wait has to look.
        for (int i = 0; i < Math.min(indexed.size(), Wait.FIRST_LOOK); i++) {
            operation(indexed.get(i));
        }
        return Exceptions.get(() -> Operation.awaitAny(operations));
    }

    private static Operation operation(Request request) {
        if (Arguments.present(request, "a request") instanceof OperationRequest made) {
            return made.get();
        }
        throw new IllegalArgumentException(request.getClass().getName() + " is not a request that Rankwire made");
    }
}
