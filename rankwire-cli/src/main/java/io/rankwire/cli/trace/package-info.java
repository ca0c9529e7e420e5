/** Turns the ranks' trace logs into one timeline. */
@NullMarked
package io.rankwire.cli.trace;

import org.jspecify.annotations.NullMarked;
