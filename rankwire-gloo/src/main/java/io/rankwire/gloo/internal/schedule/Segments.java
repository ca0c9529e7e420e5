package io.rankwire.gloo.internal.schedule;

/**
 * How Gloo cuts a tensor for a reduction: into equal segments of at most about 1 MiB, of which those past the tensor's end are
 * short or empty. Each rank finishes a chunk of two or more consecutive ones.
 */
record Segments(long totalBytes, long segmentBytes, long count, long perChunk) {
    static final long MAX_BYTES = 1 << 20;

    static Segments forAllReduce(long totalBytes, int elementBytes, int ranks) {
        long count = count(totalBytes, MAX_BYTES, ranks);
        return new Segments(totalBytes, roundUp(Math.ceilDiv(totalBytes, count), elementBytes), count, count / ranks);
    }

    static Segments forReduce(long totalBytes, int elementBytes, int ranks) {
        long segmentBytes = roundUp(Math.clamp(Math.ceilDiv(totalBytes, 2L * ranks), 1, MAX_BYTES), elementBytes);
        long count = count(totalBytes, segmentBytes, ranks);
        return new Segments(totalBytes, segmentBytes, count, count / ranks);
    }

    private static long count(long totalBytes, long segmentBytes, int ranks) {
        return roundUp(Math.max(Math.ceilDiv(totalBytes, segmentBytes), 2L * ranks), ranks);
    }

    private static long roundUp(long value, int multiple) {
        return Math.ceilDiv(value, multiple) * multiple;
    }

    /** Returns where a segment starts. It is counted from the first of a chunk, around the end. */
    long offset(int chunk, long index) {
        return Math.min(totalBytes, (chunk * perChunk + index) % count * segmentBytes);
    }

    /** Returns the size of the segment at an offset. */
    long bytesAt(long offset) {
        return Math.min(segmentBytes, totalBytes - offset);
    }

    long chunkBytes(int chunk) {
        return Math.min(perChunk * segmentBytes, totalBytes - offset(chunk, 0));
    }
}
