package io.rankwire.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("unit")
class ProofTest {
    /** The lengths lie around that of the hash's block. */
    @ParameterizedTest
    @ValueSource(ints = {2, 63, 64, 65, 1000})
    void isTheHmacThatTheJdkComputes(int secretBytes) throws GeneralSecurityException {
        String secret = "é" + "s".repeat(secretBytes - 2);
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(secret.getBytes(UTF_8), "HmacSHA256"));
        assertThat(new Token(secret).prove("role", "client ".getBytes(UTF_8), "server ".getBytes(UTF_8)))
                .isEqualTo(mac.doFinal("client server role".getBytes(UTF_8)));
    }
}
