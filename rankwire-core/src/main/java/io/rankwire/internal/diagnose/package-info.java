/** Finds and explains deadlocks, from snapshots that the ranks take of themselves. */
package io.rankwire.internal.diagnose;
