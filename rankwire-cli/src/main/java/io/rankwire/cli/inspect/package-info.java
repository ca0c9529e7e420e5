/** Finds a running job, asks its ranks what they are doing, and shows it. */
@NullMarked
package io.rankwire.cli.inspect;

import org.jspecify.annotations.NullMarked;
