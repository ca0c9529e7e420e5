package io.rankwire.cli.bench;

/** The lines that tell how far a run has come. */
final class Progress {
    private final long startNanos = System.nanoTime();
    private final int total;
    private int done;

    Progress(int total) {
        this.total = total;
    }

    static boolean isLine(String text) {
        return text.matches("[0-9]+/[0-9]+ .*");
    }

    String after(Measurement measurement) {
        done++;
        long secondsLeft = Math.round((System.nanoTime() - startNanos) / 1e9 / done * (total - done));
        return done + "/" + total + " " + measurement.subject() + ": " + TextReport.figure(measurement.medianMicros())
                + " us" + (secondsLeft == 0 ? "" : "; about " + secondsLeft + " s left");
    }
}
