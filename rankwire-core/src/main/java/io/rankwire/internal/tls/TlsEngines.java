package io.rankwire.internal.tls;

import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Makes TLS 1.3 engines, from contexts of our own, so that the process's defaults neither matter nor change. TLS only
 * agrees on keys here. Who is at the other end is settled afterwards, by the proofs of the job's token.
 */
final class TlsEngines {
    private static final String PROTOCOL = "TLSv1.3";

    private static @Nullable SSLContext clients;
    private static @Nullable SSLContext servers;

    private TlsEngines() {}

    static SSLEngine create(boolean client) throws SSLException {
        SSLEngine engine = context(client).createSSLEngine();
        engine.setUseClientMode(client);
        SSLParameters parameters = new SSLParameters(new String[] {"TLS_AES_128_GCM_SHA256"}, new String[] {PROTOCOL});
        parameters.setNamedGroups(new String[] {"x25519", "secp256r1"});
        parameters.setSignatureSchemes(new String[] {"ecdsa_secp256r1_sha256"});
        engine.setSSLParameters(parameters);
        engine.beginHandshake();
        return engine;
    }

    private static synchronized SSLContext context(boolean client) throws SSLException {
        try {
            if (client) {
                clients = clients != null ? clients : newContext();
                return clients;
            }
            servers = servers != null ? servers : newContext(new OneKey(SelfSignedKey.generate()));
            return servers;
        } catch (GeneralSecurityException e) {
            throw new SSLException("this Java runtime cannot set up TLS 1.3: " + e, e);
        }
    }

    private static SSLContext newContext(KeyManager... keys) throws GeneralSecurityException {
        // A provider that the program has put first may not export keying material.
        SSLContext context = SSLContext.getInstance(PROTOCOL, "SunJSSE");
        context.init(keys, new TrustManager[] {new AnyCertificate()}, null);
        return context;
    }

    private static final class OneKey extends X509ExtendedKeyManager {
        private final SelfSignedKey key;

        OneKey(SelfSignedKey key) {
            this.key = key;
        }

        @Override
        public String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
            return "rankwire";
        }

        @Override
        public X509Certificate[] getCertificateChain(String alias) {
            return new X509Certificate[] {key.certificate()};
        }

        @Override
        public PrivateKey getPrivateKey(String alias) {
            return key.privateKey();
        }

        @Override
        public String @Nullable [] getServerAliases(String keyType, Principal[] issuers) {
            return null;
        }

        @Override
        public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
            return null;
        }

        @Override
        public String @Nullable [] getClientAliases(String keyType, Principal[] issuers) {
            return null;
        }

        @Override
        public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
            return null;
        }
    }

    /** Somebody in the middle gets through this, but then has two sessions, and no proof made for one fits the other. */
    private static final class AnyCertificate extends X509ExtendedTrustManager {
        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType) {}

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
