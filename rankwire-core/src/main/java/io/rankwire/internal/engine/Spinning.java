package io.rankwire.internal.engine;

/**
 * Decides how long a wait spins. When the awaited rank needs this very core, spinning only delays it, so after a run of
 * spins in vain only an occasional wait tries again. Used without a lock, as it is only a hint.
 */
final class Spinning {
    private static final int POLLS = 100;
    private static final int RETRY_EVERY = 32;

    private int inVain;

    /** Returns how many times to poll before yielding. */
    int allowance() {
        return inVain <= RETRY_EVERY ? POLLS : 1;
    }

    void paidOff() {
        inVain = inVain <= RETRY_EVERY ? 0 : inVain;
    }

    void failed() {
        inVain = inVain < 2 * RETRY_EVERY ? inVain + 1 : RETRY_EVERY;
    }
}
