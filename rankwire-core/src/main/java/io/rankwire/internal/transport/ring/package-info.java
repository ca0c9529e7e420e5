/** A queue of frames in memory that both ends can reach. The transports {@code shm} and {@code local} use it. */
package io.rankwire.internal.transport.ring;
