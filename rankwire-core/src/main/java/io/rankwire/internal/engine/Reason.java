package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;

/** One cause that fails many operations, each with an error that names it. */
@FunctionalInterface
interface Reason {
    Failure of(Operation operation);
}
