package io.rankwire.internal.transport;

/** A peer sent something that no correct rank sends, so nothing more from it can be trusted. */
public final class ProtocolViolation extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ProtocolViolation(String what) {
        super(what);
    }
}
