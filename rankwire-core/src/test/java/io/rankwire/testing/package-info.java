/**
 * Runs one program on every transport. Start at {@link io.rankwire.testing.Transport}, or at
 * {@link io.rankwire.testing.Job} for ranks that are killed or frozen.
 */
package io.rankwire.testing;
