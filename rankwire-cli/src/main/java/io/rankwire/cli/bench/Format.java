package io.rankwire.cli.bench;

import java.io.IOException;
import java.io.Writer;
import java.util.Locale;

/** The kinds of file that a report can be written as. */
enum Format {
    CSV,
    JSON,
    SVG;

    void write(Report report, Writer out) throws IOException {
        switch (this) {
            case CSV -> DataFiles.writeCsv(report, out);
            case JSON -> DataFiles.writeJson(report, out);
            case SVG -> out.write(Chart.draw(report));
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
