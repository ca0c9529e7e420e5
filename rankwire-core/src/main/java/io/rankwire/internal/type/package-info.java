/** What tensors hold: the types and shapes of their elements, and the operators that combine them. */
package io.rankwire.internal.type;
