/** Starts the ranks' processes, and sees to it that none outlives the launcher. */
@NullMarked
package io.rankwire.cli.launch.process;

import org.jspecify.annotations.NullMarked;
