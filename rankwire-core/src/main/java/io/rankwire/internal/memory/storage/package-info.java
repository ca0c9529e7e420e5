/** The memory under a tensor, and its guards: which byte ranges are in use by operations, and which hold an error. */
package io.rankwire.internal.memory.storage;
