package io.rankwire.internal.store;

import io.rankwire.internal.connect.Token;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How one end of a store protects its connections.
 *
 * @param allowsPyTorchServer whether a client with a token may use a server that has none
 * @param onRefusal hears of the clients that a server turns away for their token
 */
record Security(
        @Nullable Token token,
        boolean trustedNetwork,
        boolean allowsPyTorchServer,
        @Nullable Consumer<String> onRefusal) {
    Security withoutToken() {
        return new Security(null, trustedNetwork, allowsPyTorchServer, onRefusal);
    }
}
