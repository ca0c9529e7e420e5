/** Links that move frames and bytes between two ranks. They know nothing of tags, groups or tensors. */
package io.rankwire.internal.transport;
