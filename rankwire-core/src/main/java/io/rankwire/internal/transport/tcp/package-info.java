/** The transport that reaches every peer: frames over the pair's socket, plain or encrypted. */
package io.rankwire.internal.transport.tcp;
