package io.rankwire.internal.connect;

import io.rankwire.internal.error.Failure;

/** The two ends of a connection do not have the same token. */
public final class TokenMismatch extends Failure {
    private static final long serialVersionUID = 1L;

    /** Takes words such as "the store at host:1 has no token, and this process has one". */
    public TokenMismatch(String finding) {
        super(finding + "; give every rank the same RANKWIRE_TOKEN, or every host the same ~/.rankwire/token, and check"
                + " that the port is not another job's");
    }
}
