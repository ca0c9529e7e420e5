package io.rankwire.cli.bench;

/**
 * A case's times per operation, each on the rank where it is highest.
 *
 * @param operations how many were timed for the median and the mean
 */
record Measurement(Case subject, double medianMicros, double p99Micros, double meanMicros, long operations) {
    double gigabytesPerSecond() {
        return subject.bytes() / meanMicros / 1e3;
    }

    double operationsPerSecond() {
        return 1e6 / meanMicros;
    }
}
