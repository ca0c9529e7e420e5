/** How {@code rankwire inspect} finds a rank, and what it gets from it. */
package io.rankwire.internal.bootstrap.inspect;
