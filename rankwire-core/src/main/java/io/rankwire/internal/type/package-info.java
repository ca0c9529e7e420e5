/** What tensors hold, and the operators that combine it. */
package io.rankwire.internal.type;
