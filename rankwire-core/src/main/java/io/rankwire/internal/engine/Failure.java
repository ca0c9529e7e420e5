package io.rankwire.internal.engine;

import io.rankwire.RankwireException;

/** One cause that fails many operations, each with an error that names it. */
@FunctionalInterface
interface Failure {
    RankwireException of(Operation operation);
}
