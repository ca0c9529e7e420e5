package io.rankwire.store;

import io.rankwire.internal.net.Token;
import org.jspecify.annotations.Nullable;

/**
 * How one end of a store protects its connections.
 *
 * @param allowsPyTorchServer whether a client with a token may use a server that knows no tokens
 */
record Security(@Nullable Token token, boolean trustedNetwork, boolean allowsPyTorchServer) {
    Security withoutToken() {
        return new Security(null, trustedNetwork, allowsPyTorchServer);
    }
}
