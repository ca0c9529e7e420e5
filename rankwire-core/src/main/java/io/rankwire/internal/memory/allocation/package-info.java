/** Where blocks of memory come from and go back to: the heap that peers can map, GPUs, and the cache of freed blocks. */
package io.rankwire.internal.memory.allocation;
