package io.rankwire.internal.tls;

import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a failed TLS handshake was this Java runtime's fault, as when its security policy forbids an algorithm.
 * It then cannot make a session with itself either. That is tried once, in memory, after the first failure.
 */
final class TlsSelfTest {
    private static final @Nullable String FAILURE = run();
    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private TlsSelfTest() {}

    /** If the fault is this runtime's, a client throws. A server warns, once, since its caller may be a stranger. */
    static void afterFailure(boolean client) {
        if (FAILURE == null) {
            return;
        }
        String problem = "this Java runtime cannot encrypt traffic between hosts (" + FAILURE
                + "); allow TLS 1.3 with TLS_AES_128_GCM_SHA256 and secp256r1 in its java.security"
                + " (jdk.tls.disabledAlgorithms), or set RANKWIRE_TRUSTED_NETWORK=true everywhere if you trust the network";
        if (client) {
            throw new Failure(problem);
        }
        if (!WARNED.getAndSet(true)) {
            Warnings.log("a caller was turned away, because " + problem);
        }
    }

    private static @Nullable String run() {
        try {
            SSLEngine client = TlsEngines.create(true);
            SSLEngine server = TlsEngines.create(false);
            int bytes = 2 * client.getSession().getPacketBufferSize();
            ByteBuffer toServer = ByteBuffer.allocate(bytes);
            ByteBuffer toClient = ByteBuffer.allocate(bytes);
            boolean advanced = true;
            while (advanced) {
                advanced = step(client, toClient, toServer) || step(server, toServer, toClient);
            }
            return null;
        } catch (SSLException e) {
            return String.valueOf(e.getMessage());
        }
    }

    /** Returns false if the engine is done, or waits for the other. */
    private static boolean step(SSLEngine engine, ByteBuffer in, ByteBuffer out) throws SSLException {
        ByteBuffer none = ByteBuffer.allocate(0);
        return switch (engine.getHandshakeStatus()) {
            case NEED_TASK -> {
                engine.getDelegatedTask().run();
                yield true;
            }
            case NEED_WRAP -> engine.wrap(none, out).bytesProduced() > 0;
            case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
                int consumed = engine.unwrap(in.flip(), none).bytesConsumed();
                in.compact();
                yield consumed > 0;
            }
            case FINISHED, NOT_HANDSHAKING -> false;
        };
    }
}
