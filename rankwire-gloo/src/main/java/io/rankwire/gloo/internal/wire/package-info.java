/** Gloo's frames, as a channel that the engine can drive. */
package io.rankwire.gloo.internal.wire;
