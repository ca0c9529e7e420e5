/** The primitives that every message goes through: a copy, loads and stores of words, a lock and a hash. */
package io.rankwire.internal.memory;
