/**
 * The seam below the engine. An {@link io.rankwire.internal.transport.Endpoint} moves frames and bytes to one peer, and knows
 * nothing of tags, groups or tensors. A {@link io.rankwire.internal.transport.Transport} makes endpoints, and has a folder here.
 */
package io.rankwire.internal.transport;
