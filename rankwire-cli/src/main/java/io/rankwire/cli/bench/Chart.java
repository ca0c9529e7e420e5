package io.rankwire.cli.bench;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.math.BigDecimal;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;

/** The report as SVG: a panel for each operation, with time over size on logarithmic axes. */
final class Chart {
    private static final int MAX_COLUMNS = 3;
    private static final int WIDTH = 1080;
    private static final int HEADER = 70;
    private static final int LEFT = 62;
    private static final int RIGHT = 28;
    private static final int TOP = 30;
    private static final int BOTTOM = 34;
    private static final int PIXELS_PER_LABEL = 52;

    private static final String TAIL_STYLE = "stroke-dasharray='4 3' stroke-opacity='.7'";

    /** Maps the whole exponents from {@code low} to {@code high} onto pixels. */
    private record Axis(int low, int high, double start, double end) {
        static Axis over(DoubleSummaryStatistics exponents, double start, double end) {
            int low = (int) Math.floor(exponents.getMin());
            int high = (int) Math.ceil(exponents.getMax());
            return new Axis(low, high, start, end);
        }

        double at(double exponent) {
            return low == high ? (start + end) / 2 : start + (end - start) * (exponent - low) / (high - low);
        }
    }

    private final StringBuilder svg = new StringBuilder();

    private Chart() {}

    static String draw(Report report) {
        Map<Operation, List<Measurement>> panels = report.measurements().stream()
                .sorted(Comparator.comparingLong(
                        measurement -> measurement.subject().bytes()))
                .collect(groupingBy(measurement -> measurement.subject().operation(), TreeMap::new, toList()));
        int columns = panels.size() == 4 ? 2 : Math.clamp(panels.size(), 1, MAX_COLUMNS);
        int panelWidth = WIDTH / columns;
        int panelHeight = Math.min(480, panelWidth * 2 / 3);
        int height = HEADER + panelHeight * Math.ceilDiv(panels.size(), columns);

        Chart chart = new Chart();
        chart.add("<svg xmlns='http://www.w3.org/2000/svg' width='" + WIDTH + "' height='" + height + "' viewBox='0 0 "
                + WIDTH + " " + height + "' font-family='sans-serif' font-size='11' fill='#222'>");
        chart.add("<rect width='100%' height='100%' fill='white'/>");
        chart.header(report);
        int index = 0;
        for (List<Measurement> panel : panels.values()) {
            chart.add("<g transform='translate(" + index % columns * panelWidth + " "
                    + (HEADER + index / columns * panelHeight) + ")'>");
            chart.panel(panel, panelWidth, panelHeight);
            chart.add("</g>");
            index++;
        }
        chart.add("</svg>");
        return chart.svg.toString();
    }

    private void header(Report report) {
        text(16, 24, "font-size='15' font-weight='bold'", "Time per operation, by size");
        text(16, 43, "fill='#555'", report.setup().summary());
        int x = 16;
        for (Memory memory : report.measurements().stream()
                .map(m -> m.subject().memory())
                .distinct()
                .toList()) {
            line(x, 58, x + 24, 58, stroke(memory) + " stroke-width='2'");
            text(x + 30, 62, "", memory.title() + ", median");
            x += 200;
        }
        line(x, 58, x + 24, 58, "stroke='#555' " + TAIL_STYLE);
        text(x + 30, 62, "", "99th percentile");
    }

    private void panel(List<Measurement> measurements, int width, int height) {
        DoubleSummaryStatistics times = new DoubleSummaryStatistics();
        for (Measurement measurement : measurements) {
            times.accept(Math.log10(measurement.medianMicros()));
            times.accept(Math.log10(measurement.p99Micros()));
        }
        Axis x = Axis.over(
                measurements.stream().mapToDouble(Chart::sizeExponent).summaryStatistics(), LEFT, width - RIGHT);
        Axis y = Axis.over(times, height - BOTTOM, TOP);
        Operation operation = measurements.getFirst().subject().operation();
        text(LEFT, TOP - 10, "font-size='13' font-weight='bold'", operation.toString());

        for (int exponent = y.low; exponent <= y.high; exponent++) {
            line(x.start, y.at(exponent), x.end, y.at(exponent), "stroke='#ddd'");
            text(x.start - 8, y.at(exponent) + 4, "text-anchor='end'", timeLabel(exponent));
        }
        int stride = Math.max(1, Math.ceilDiv((x.high - x.low) * PIXELS_PER_LABEL, width - LEFT - RIGHT));
        for (int exponent = x.low; exponent <= x.high && operation != Operation.BARRIER; exponent += stride) {
            line(x.at(exponent), y.start, x.at(exponent), y.end, "stroke='#eee'");
            text(x.at(exponent), y.start + 17, "text-anchor='middle'", Sizes.format(exponent < 0 ? 0 : 1L << exponent));
        }

        for (Memory memory : Memory.values()) {
            List<Measurement> series = measurements.stream()
                    .filter(m -> m.subject().memory() == memory)
                    .toList();
            curve(series, x, y, Measurement::p99Micros, stroke(memory) + " " + TAIL_STYLE, "white");
            curve(series, x, y, Measurement::medianMicros, stroke(memory) + " stroke-width='2'", colour(memory));
        }
    }

    private void curve(
            List<Measurement> series, Axis x, Axis y, ToDoubleFunction<Measurement> micros, String style, String fill) {
        ToDoubleFunction<Measurement> across = m -> x.at(sizeExponent(m));
        ToDoubleFunction<Measurement> down = m -> y.at(Math.log10(micros.applyAsDouble(m)));
        if (series.size() > 1) {
            String points = series.stream()
                    .map(m -> pixel(across.applyAsDouble(m)) + "," + pixel(down.applyAsDouble(m)))
                    .collect(joining(" "));
            add("<polyline points='" + points + "' fill='none' " + style + "/>");
        }
        for (Measurement m : series) {
            add("<circle cx='" + pixel(across.applyAsDouble(m)) + "' cy='" + pixel(down.applyAsDouble(m)) + "' r='2.5' "
                    + stroke(m.subject().memory()) + " fill='" + fill + "'><title>" + m.subject() + ": "
                    + TextReport.figure(micros.applyAsDouble(m)) + " µs</title></circle>");
        }
    }

    /** An empty message stands one step left of a byte. */
    private static double sizeExponent(Measurement measurement) {
        long bytes = measurement.subject().bytes();
        int whole = 63 - Long.numberOfLeadingZeros(bytes);
        return bytes == 0 ? -1 : whole + Math.log((double) bytes / (1L << whole)) / Math.log(2);
    }

    private static String timeLabel(int microsExponent) {
        int unit = Math.clamp(Math.floorDiv(microsExponent, 3), -1, 2);
        return BigDecimal.ONE.scaleByPowerOfTen(microsExponent - 3 * unit).toPlainString() + " "
                + List.of("ns", "µs", "ms", "s").get(unit + 1);
    }

    /** Blue and vermilion, which colour-blind readers tell apart too. */
    private static String colour(Memory memory) {
        return switch (memory) {
            case ALLOCATED -> "#0072b2";
            case WRAPPED -> "#d55e00";
            case CUDA -> "#009e73";
        };
    }

    private static String stroke(Memory memory) {
        return "stroke='" + colour(memory) + "'";
    }

    private void line(double x1, double y1, double x2, double y2, String style) {
        add("<path d='M" + pixel(x1) + " " + pixel(y1) + "L" + pixel(x2) + " " + pixel(y2) + "' " + style + "/>");
    }

    private void text(double x, double y, String style, String text) {
        add("<text x='" + pixel(x) + "' y='" + pixel(y) + "' " + style + ">"
                + text.replace("&", "&amp;").replace("<", "&lt;") + "</text>");
    }

    private static String pixel(double position) {
        return String.format(Locale.ROOT, "%.1f", position);
    }

    private void add(String element) {
        svg.append(element).append('\n');
    }
}
