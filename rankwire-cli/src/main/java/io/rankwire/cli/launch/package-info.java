/** Starts, watches and stops the ranks of one node. Start at {@link io.rankwire.cli.launch.Launcher}. */
@NullMarked
package io.rankwire.cli.launch;

import org.jspecify.annotations.NullMarked;
