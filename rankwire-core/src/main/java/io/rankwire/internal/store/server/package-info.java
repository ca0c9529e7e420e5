/** The server of a TCP store, whose clients may be PyTorch's. */
package io.rankwire.internal.store.server;
