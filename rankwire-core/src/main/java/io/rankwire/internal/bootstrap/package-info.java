/** Turns options and the environment into a running world: rendezvous, handshakes and the choice of transports. */
package io.rankwire.internal.bootstrap;
