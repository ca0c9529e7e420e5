/** Gloo's collectives, message for message, as rounds of the engine's sends and receives. */
package io.rankwire.gloo.internal.schedule;
