/** PyTorch's TCP protocol, as both ends speak it. */
package io.rankwire.internal.store.wire;
