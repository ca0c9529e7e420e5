/** Collective algorithms, written over the engine's sends and receives, and the kernels that combine elements. */
package io.rankwire.internal.collective;
