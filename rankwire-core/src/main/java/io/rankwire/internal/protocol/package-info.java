/** How one matched payload moves. {@link io.rankwire.internal.protocol.Protocol} says how the two ends choose. */
package io.rankwire.internal.protocol;
