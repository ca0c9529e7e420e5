/** What happened to the ranks of one attempt, and which failure is the first cause. */
@NullMarked
package io.rankwire.cli.launch.outcome;

import org.jspecify.annotations.NullMarked;
