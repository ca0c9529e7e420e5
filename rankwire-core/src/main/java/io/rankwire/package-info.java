/** Tensors, and the process groups whose ranks pass them to each other. */
package io.rankwire;
