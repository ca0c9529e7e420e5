/** Combines the elements of tensors, in loops that the compiler turns into vector instructions. */
package io.rankwire.internal.kernel;
