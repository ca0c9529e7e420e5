/** Gloo's frames, as a link that the engine can drive. */
package io.rankwire.gloo.internal.wire;
