/** Tensor memory: allocation, pooling, element formats, and which byte ranges operations are using. */
package io.rankwire.internal.memory;
