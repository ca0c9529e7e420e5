package io.rankwire.internal.tls;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Gets AES-GCM compiled before the first long message needs it. The JVM uses the processor's AES instructions only from
 * methods that have been called thousands of times, which with full TLS records takes a second and about 100 MiB. Short
 * texts, which are thrown away, get there sooner. The fast-link scenario of the benchmarks shows the effect.
 */
public final class CipherWarmUp implements Runnable {
    private static final int ROUNDS = 30_000;

    /** The JDK takes its bulk path from this length. */
    private static final int BULK_BYTES = 512;

    /** The lengths vary, since compiled code is thrown away at the first branch that it has never taken. */
    private static final int LENGTHS = 61;

    private static final int HEADER_BYTES = 5;
    private static final int TAG_BYTES = 16;
    private static final int NONCE_BYTES = 12;
    private static final int KEY_BYTES = 16;

    private static final AtomicBoolean STARTED = new AtomicBoolean();

    private CipherWarmUp() {}

    /** Starts it in the background, once in a process. */
    public static void start() {
        if (STARTED.compareAndSet(false, true)) {
            Thread.ofPlatform()
                    .name("rankwire-cipher-warm-up")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(new CipherWarmUp());
        }
    }

    @Override
    public void run() {
        SecretKeySpec key = new SecretKeySpec(new byte[KEY_BYTES], "AES");
        ByteBuffer nonce = ByteBuffer.allocate(NONCE_BYTES);
        byte[] header = new byte[HEADER_BYTES];
        ByteBuffer record = ByteBuffer.allocate(BULK_BYTES + LENGTHS + TAG_BYTES);
        try {
            Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
            for (int round = 0; round < ROUNDS; round++) {
                var parameters = new GCMParameterSpec(
                        TAG_BYTES * Byte.SIZE, nonce.putInt(0, round).array());
                int length = (round % 4 == 0 ? 0 : BULK_BYTES) + round % LENGTHS;
                // In place, as TLS does it.
                cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
                cipher.updateAAD(header);
                cipher.doFinal(record.clear().duplicate().limit(length), record);
                cipher.init(Cipher.DECRYPT_MODE, key, parameters);
                cipher.updateAAD(header);
                cipher.doFinal(record.flip().duplicate(), record);
            }
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this Java runtime lacks AES-GCM", e);
        }
    }
}
