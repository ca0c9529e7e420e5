package io.rankwire.internal.config;

import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * The secret of a job.
 *
 * @param advice says where it came from, and what to do if another process has a different one
 */
public record JobToken(String secret, String advice) {
    private static final int RANDOM_BYTES = 32;

    /** Returns the token that an option or a variable gave. */
    public static JobToken given(String secret, String source) {
        return new JobToken(
                secret,
                "this process has its token from " + source + "; give every rank the same RANKWIRE_TOKEN, or give none"
                        + " and have the same ~/.rankwire/token on every host");
    }

    /**
     * Returns the token in this user's home, which is made on first use. Without a writable home it is one for this host.
     *
     * @param onSeveralHosts whether the job is known to have ranks that such a token would not reach
     */
    public static JobToken ofUser(Map<String, String> environment, BooleanSupplier onSeveralHosts) {
        TokenFile home = TokenFile.inHome(environment);
        try {
            home.create();
        } catch (IOException | UnsupportedOperationException e) {
            String problem = "the token file " + home.path() + " cannot be made (" + e + ")";
            if (onSeveralHosts.getAsBoolean()) {
                throw new Failure(
                        problem + ", and a job on several hosts needs a token that all share; give every rank the same"
                                + " RANKWIRE_TOKEN, such as the output of `openssl rand -hex 32`",
                        e);
            }
            return ofHost(problem);
        }
        return new JobToken(
                home.read(),
                "this process has its token from " + home.path()
                        + "; copy that file to every host, or give every rank the same RANKWIRE_TOKEN");
    }

    private static JobToken ofHost(String problem) {
        try {
            TokenFile file = TokenFile.inPrivateFolder();
            file.create();
            return new JobToken(
                    file.read(),
                    problem + ", so this process has its token from " + file.path()
                            + ", which other hosts do not share; give every rank the same RANKWIRE_TOKEN");
        } catch (IOException | UnsupportedOperationException e) {
            throw new Failure(
                    problem + ", nor one in the temporary folder or /dev/shm (" + e
                            + "); give every rank the same RANKWIRE_TOKEN",
                    e);
        }
    }

    public static String random() {
        byte[] secret = new byte[RANDOM_BYTES];
        new SecureRandom().nextBytes(secret);
        return HexFormat.of().formatHex(secret);
    }

    /** Drops what editors and shells add to a token: a byte order mark, spaces around it, and Windows' line ends. */
    public static String trim(String text) {
        return text.replace("\uFEFF", "")
                .replace("\r\n", "\n")
                .replace('\u00A0', ' ')
                .strip();
    }

    /** Returns an error's message, with the advice if it is a refusal of this token. */
    public String explain(RuntimeException error) {
        String message = String.valueOf(error.getMessage());
        int fix = message.indexOf("; give every rank");
        return fix < 0 || !message.contains("RANKWIRE_TOKEN")
                ? message
                : message.substring(0, fix) + ", so it may be another job's. If it is not: " + advice;
    }

    @Override
    public String toString() {
        return "JobToken[hidden]";
    }
}
