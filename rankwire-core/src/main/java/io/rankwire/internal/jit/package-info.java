/** Shapes the work of the JIT compiler, without any JVM flag. */
package io.rankwire.internal.jit;
