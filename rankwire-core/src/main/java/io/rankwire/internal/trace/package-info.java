/** Where operations are recorded: the flight recorder, and the logs behind {@code rankwire run --trace}. */
package io.rankwire.internal.trace;
