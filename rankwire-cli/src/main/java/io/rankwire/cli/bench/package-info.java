/** {@code rankwire bench}: the cases, how they are timed and checked, and the reports. Start at {@code BenchRank}. */
@NullMarked
package io.rankwire.cli.bench;

import org.jspecify.annotations.NullMarked;
