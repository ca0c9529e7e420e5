/** What the launcher runs inside each rank's JVM. It may use only the JDK and the library. */
@NullMarked
package io.rankwire.cli.rank;

import org.jspecify.annotations.NullMarked;
