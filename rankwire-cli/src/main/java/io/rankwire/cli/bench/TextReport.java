package io.rankwire.cli.bench;

import java.util.List;
import java.util.Locale;

/** The report for people to read: a table for each kind of memory. */
final class TextReport {
    private static final String ROW = "%-13s %12s %10s %10s %10s %10s %12s%n";
    private static final int MAX_DECIMALS = 7;

    private TextReport() {}

    static String of(Report report) {
        StringBuilder text = new StringBuilder(report.setup().summary()).append('\n');
        for (Memory memory : Memory.values()) {
            List<Measurement> rows = report.measurements().stream()
                    .filter(measurement -> measurement.subject().memory() == memory)
                    .toList();
            if (!rows.isEmpty()) {
                text.append('\n').append(memory.title()).append('\n');
                text.append(ROW.formatted("case", "size", "median us", "p99 us", "mean us", "GB/s", "per second"));
                rows.forEach(row -> text.append(row(row)));
            }
        }
        return text.toString();
    }

    private static String row(Measurement measurement) {
        Case subject = measurement.subject();
        return ROW.formatted(
                subject.operation(),
                subject.operation() == Operation.BARRIER ? "-" : Sizes.format(subject.bytes()),
                figure(measurement.medianMicros()),
                figure(measurement.p99Micros()),
                figure(measurement.meanMicros()),
                subject.bytes() == 0 ? "-" : figure(measurement.gigabytesPerSecond()),
                figure(measurement.operationsPerSecond()));
    }

    /** Keeps about three digits. */
    static String figure(double value) {
        int decimals = Math.clamp(2 - (long) Math.floor(Math.log10(value)), 0, MAX_DECIMALS);
        return String.format(Locale.ROOT, "%,." + decimals + "f", value);
    }
}
