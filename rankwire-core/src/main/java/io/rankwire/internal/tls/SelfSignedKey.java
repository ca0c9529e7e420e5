package io.rankwire.internal.tls;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

/**
 * A fresh P-256 key and a certificate for it. TLS 1.3 in the JDK cannot run without one, and the JDK has no public way
 * to make one, so this lays out the smallest that RFC 5280 allows. It vouches for nothing, and is never stored.
 */
record SelfSignedKey(PrivateKey privateKey, X509Certificate certificate) {
    private static final int INTEGER = 0x02;
    private static final int BIT_STRING = 0x03;
    private static final int OBJECT_IDENTIFIER = 0x06;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int SEQUENCE = 0x30;

    static SelfSignedKey generate() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        KeyPair keys = generator.generateKeyPair();
        byte[] serialNumber = der(INTEGER, new byte[] {1});
        // 1.2.840.10045.4.3.2, which is ecdsa-with-SHA256 in RFC 5758.
        byte[] algorithm = der(SEQUENCE, der(OBJECT_IDENTIFIER, HexFormat.of().parseHex("2a8648ce3d040302")));
        byte[] name = new X500Principal("CN=rankwire").getEncoded();
        byte[] validity = der(
                SEQUENCE,
                der(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
                der(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII)));
        byte[] body = der(
                SEQUENCE,
                serialNumber,
                algorithm,
                name,
                validity,
                name,
                keys.getPublic().getEncoded());

        Signature signer = Signature.getInstance("SHA256withECDSA");
        signer.initSign(keys.getPrivate());
        signer.update(body);
        byte[] unusedBits = {0};
        byte[] encoded = der(SEQUENCE, body, algorithm, der(BIT_STRING, unusedBits, signer.sign()));
        var certificate =
                CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(encoded));
        return new SelfSignedKey(keys.getPrivate(), (X509Certificate) certificate);
    }

    /** Encodes a value of less than 64 KiB. */
    private static byte[] der(int tag, byte[]... parts) {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        for (byte[] part : parts) {
            content.writeBytes(part);
        }
        ByteArrayOutputStream value = new ByteArrayOutputStream();
        value.write(tag);
        if (content.size() >= 0x100) {
            value.write(0x82);
            value.write(content.size() >> Byte.SIZE);
        } else if (content.size() >= 0x80) {
            value.write(0x81);
        }
        value.write(content.size());
        value.writeBytes(content.toByteArray());
        return value.toByteArray();
    }
}
