/** The client of a TCP store, whose server may be PyTorch's. */
package io.rankwire.internal.store.client;
