/** Combines the elements of tensors, with the Vector API where it is present and with plain loops elsewhere. */
package io.rankwire.internal.kernel;
