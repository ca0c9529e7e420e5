package io.rankwire.internal.p2p;

import io.rankwire.internal.error.Failure;

/** One cause that fails many operations, each with an error that names it. */
@FunctionalInterface
public interface Reason {
    Failure of(Operation operation);
}
