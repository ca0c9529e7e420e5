/** What the engine needs of a GPU, which {@code rankwire-cuda} provides, and the staging of bytes to and from one. */
package io.rankwire.internal.device;
