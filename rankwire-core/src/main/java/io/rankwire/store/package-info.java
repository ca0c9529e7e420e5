/**
 * Key-value stores through which processes find each other, compatible with those of {@code torch.distributed}. Start
 * at {@link io.rankwire.store.Store}.
 */
package io.rankwire.store;
