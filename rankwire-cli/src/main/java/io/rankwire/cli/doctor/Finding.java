package io.rankwire.cli.doctor;

import java.util.Locale;
import java.util.Optional;

/**
 * The result of one check.
 *
 * @param remedy what the user can do about it, or empty
 */
public record Finding(Verdict verdict, String subject, String detail, String remedy) {
    /** Sets findings apart from whatever else a JVM prints. */
    private static final String MARK = "finding";

    /** What a finding means for a job. */
    public enum Verdict {
        OK,
        /** Something optional is not installed. */
        ABSENT,
        /** Jobs run, but slower or with less. */
        LIMITED,
        /** No job can run. */
        BROKEN;

        public String word() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Finding ok(String subject, String detail) {
        return new Finding(Verdict.OK, subject, detail, "");
    }

    static Finding limited(String subject, String detail, String remedy) {
        return new Finding(Verdict.LIMITED, subject, detail, remedy);
    }

    static Finding broken(String subject, String detail, String remedy) {
        return new Finding(Verdict.BROKEN, subject, detail, remedy);
    }

    String toLine() {
        return String.join("\t", MARK, verdict.name(), subject, detail.replaceAll("\\s+", " "), remedy);
    }

    static Optional<Finding> fromLine(String line) {
        String[] parts = line.split("\t", -1);
        return parts.length == 5 && parts[0].equals(MARK)
                ? Optional.of(new Finding(Verdict.valueOf(parts[1]), parts[2], parts[3], parts[4]))
                : Optional.empty();
    }
}
