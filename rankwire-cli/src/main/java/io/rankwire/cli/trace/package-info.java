/** {@code rankwire run --trace}: has the ranks keep logs of their operations, and merges them into one timeline. */
@NullMarked
package io.rankwire.cli.trace;

import org.jspecify.annotations.NullMarked;
