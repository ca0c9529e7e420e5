/** Key-value stores in memory, in a file and over TCP, in PyTorch's formats. */
package io.rankwire.internal.store;
