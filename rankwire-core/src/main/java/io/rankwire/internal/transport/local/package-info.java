/** Endpoints within one process. They need no socket, so nothing is negotiated for them. */
package io.rankwire.internal.transport.local;
