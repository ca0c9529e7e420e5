/** A store in a file, with the format and the locks of PyTorch's. */
package io.rankwire.internal.store.file;
