package io.rankwire.internal.collective;

/** How finely a collective cuts what it passes along in rounds. */
final class Pipeline {
    private static final long PIECES_OF_LEAST_SIZE = 8;

    /** A multiple of every element's size. */
    private static final long GRAIN_BYTES = 4 << 10;

    private Pipeline() {}

    /**
     * Returns the size of a piece. Each round costs time and objects, and each piece lengthens the wait for the pipeline to
     * fill and drain, so the two are balanced when both grow with the square root of the whole.
     */
    static long pieceBytes(long leastBytes, long wholeBytes) {
        long balanced = (long) Math.sqrt((double) wholeBytes * leastBytes / PIECES_OF_LEAST_SIZE);
        return Math.max(leastBytes, balanced / GRAIN_BYTES * GRAIN_BYTES);
    }
}
