/** What all stores share: keys, limits, and the table with PyTorch's rules. Start at {@link io.rankwire.internal.store.StoreBackend}. */
package io.rankwire.internal.store;
