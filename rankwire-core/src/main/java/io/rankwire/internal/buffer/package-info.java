/** The bytes at one end of a transfer, whatever kind of memory they are in. */
package io.rankwire.internal.buffer;
