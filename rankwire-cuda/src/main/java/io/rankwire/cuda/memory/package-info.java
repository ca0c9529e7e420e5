/** Memory on a GPU, pinned memory, and the copies between them. */
package io.rankwire.cuda.memory;
