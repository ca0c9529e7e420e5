package io.rankwire.internal.store.wire;

import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Token;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one end of a TCP store.
 *
 * @param timeout the limit for each request that the server answers at once
 * @param secret the token, or null to speak PyTorch's protocol and nothing more
 * @param allowsPyTorchServer whether a client with a token may use a server that has none
 */
public record StoreOptions(
        StoreAddress address,
        Duration timeout,
        @Nullable String secret,
        boolean trustedNetwork,
        boolean allowsPyTorchServer) {
    public @Nullable Handshake handshake() {
        return secret == null ? null : new Handshake("store", new Token(secret), trustedNetwork);
    }

    public StoreOptions withPort(int port) {
        return new StoreOptions(
                new StoreAddress(address.host(), port), timeout, secret, trustedNetwork, allowsPyTorchServer);
    }

    public StoreOptions withoutToken() {
        return new StoreOptions(address, timeout, null, trustedNetwork, allowsPyTorchServer);
    }

    @Override
    public String toString() {
        return "StoreOptions[" + address + "]";
    }
}
