/** Passes the ranks' output on in whole lines, to the console and to log files. */
@NullMarked
package io.rankwire.cli.launch.output;

import org.jspecify.annotations.NullMarked;
