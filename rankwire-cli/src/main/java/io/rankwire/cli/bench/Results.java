package io.rankwire.cli.bench;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What has been measured so far, and where it is reported. Thread-safe. */
final class Results {
    private final Setup setup;
    private final Map<Format, Path> files;
    private final List<Measurement> measurements = new ArrayList<>();
    private boolean published;

    Results(Setup setup, Map<Format, Path> files) {
        this.setup = setup;
        this.files = files;
    }

    synchronized void add(Measurement measurement) {
        measurements.add(measurement);
    }

    /** Prints the table and writes the files, once. Returns false, having said why, if one of them cannot be written. */
    synchronized boolean publish() {
        if (published || measurements.isEmpty()) {
            return true;
        }
        published = true;
        Report report = new Report(setup, measurements);
        System.out.print(TextReport.of(report));
        System.out.flush();
        boolean complete = true;
        for (Map.Entry<Format, Path> file : files.entrySet()) {
            try (Writer out = Files.newBufferedWriter(file.getValue())) {
                file.getKey().write(report, out);
            } catch (IOException e) {
                System.err.println("rankwire: cannot write " + file.getValue() + ": " + e);
                complete = false;
            }
        }
        return complete;
    }
}
