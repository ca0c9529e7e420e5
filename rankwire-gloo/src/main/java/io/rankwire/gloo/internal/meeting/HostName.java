package io.rankwire.gloo.internal.meeting;

import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.bootstrap.placement.JobName;

/**
 * Tells a Java rank of this job from one of another, by the host name on its {@link Card}. The proof shows that its
 * author has the job's secret. That keeps jobs apart, but no intruder out, as anybody can pose as a PyTorch rank.
 *
 * <pre>
 *   rankwire/version/nonce/proof/job
 * </pre>
 */
final class HostName {
    /** Tests set this system property, to have Java ranks speak Gloo's protocol to each other. */
    private static final String POSING_PROPERTY = "rankwire.gloo.posesAsPyTorch";

    private static final String ANY_VERSION = "rankwire/";
    private static final String THIS_VERSION = ANY_VERSION + Venue.PROTOCOL_VERSION + "/";

    private record Claim(long nonce, String proof, String job) {}

    private HostName() {}

    static String hostName(Venue venue, long nonce) {
        return Boolean.getBoolean(POSING_PROPERTY)
                ? "python/" + nonce
                : THIS_VERSION + nonce + "/" + venue.proveToken(nonce) + "/" + venue.job();
    }

    static boolean isJava(Card card) {
        return card.hostName().startsWith(ANY_VERSION);
    }

    private static Claim claimOf(Card card) {
        String[] parts = card.hostName().split("/", 5);
        if (!card.hostName().startsWith(THIS_VERSION) || parts.length < 5) {
            throw new IllegalArgumentException("it is of another version of Rankwire; give all Java ranks the same");
        }
        return new Claim(Long.parseLong(parts[2]), parts[3], parts[4]);
    }

    static long nonceOf(Card card) {
        return claimOf(card).nonce;
    }

    /** Throws {@link IllegalArgumentException} if a Java rank's card is of another version or another launcher's job. */
    static void checkJob(Venue venue, Card card) {
        String job = claimOf(card).job;
        if (!job.equals(venue.job())) {
            throw new IllegalArgumentException("it is of " + JobName.describe(job) + ", and this rank of "
                    + JobName.describe(venue.job()) + "; give each job a port or a file of its own");
        }
    }

    static boolean sharesSecret(Venue venue, Card card) {
        Claim claim = claimOf(card);
        return claim.proof.equals(venue.proveToken(claim.nonce));
    }
}
