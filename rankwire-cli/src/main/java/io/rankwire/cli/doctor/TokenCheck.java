package io.rankwire.cli.doctor;

import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.TokenFile;
import io.rankwire.internal.error.Failure;
import java.nio.file.Files;
import java.nio.file.Path;

/** Tells where a job would get its token, and makes none. */
final class TokenCheck {
    private static final String SUBJECT = "token";

    private TokenCheck() {}

    static Finding token() {
        if (!JobToken.trim(System.getenv().getOrDefault("RANKWIRE_TOKEN", "")).isEmpty()) {
            return Finding.ok(SUBJECT, "from RANKWIRE_TOKEN");
        }
        TokenFile file = TokenFile.inHome(System.getenv());
        if (file.exists()) {
            try {
                file.read();
                return Finding.ok(SUBJECT, "in " + file.path());
            } catch (Failure e) {
                return Finding.broken(
                        SUBJECT, String.valueOf(e.getMessage()), "Until then, no job that needs the file can start.");
            }
        }
        Path folder = file.path().resolveSibling("");
        if (folder.isAbsolute() && Files.isWritable(Files.exists(folder) ? folder : folder.resolveSibling(""))) {
            return Finding.ok(SUBJECT, "the first job that needs one will make " + file.path());
        }
        return Finding.limited(
                SUBJECT,
                file.path() + " cannot be made",
                "Jobs on one host still run. For several hosts, give every rank the same RANKWIRE_TOKEN.");
    }
}
