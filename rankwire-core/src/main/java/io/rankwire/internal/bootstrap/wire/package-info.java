/** What starting ranks say to each other, once the handshake is done. */
package io.rankwire.internal.bootstrap.wire;
