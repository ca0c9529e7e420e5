/** Turns the name of a program into the command line of a rank's JVM: compiles it, and finds its main class. */
@NullMarked
package io.rankwire.cli.launch.program;

import org.jspecify.annotations.NullMarked;
