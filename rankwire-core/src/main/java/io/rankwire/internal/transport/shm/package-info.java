/** The transport between processes on one host: a ring each way, in memory that both have mapped. */
package io.rankwire.internal.transport.shm;
