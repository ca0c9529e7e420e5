/** Who is in the job: gathers the table of ranks, and connects every pair. Start at {@link io.rankwire.internal.bootstrap.Bootstrap}. */
package io.rankwire.internal.bootstrap;
