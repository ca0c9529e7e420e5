package io.rankwire.cli.bench;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Reports for programs to read. CSV and JSON have the same fields. */
final class DataFiles {
    private record Field(String name, Function<Measurement, Object> value) {}

    private static final List<Field> FIELDS = List.of(
            new Field("case", m -> m.subject().operation().toString()),
            new Field("memory", m -> m.subject().memory().toString()),
            new Field("dtype", m -> m.subject().dtype().name().toLowerCase(Locale.ROOT)),
            new Field("bytes", m -> m.subject().bytes()),
            new Field("median_us", m -> rounded(m.medianMicros())),
            new Field("p99_us", m -> rounded(m.p99Micros())),
            new Field("mean_us", m -> rounded(m.meanMicros())),
            new Field("gb_per_s", m -> rounded(m.gigabytesPerSecond())),
            new Field("ops_per_s", m -> rounded(m.operationsPerSecond())),
            new Field("ops_timed", Measurement::operations));

    private DataFiles() {}

    /** Each row names its job too, so that the rows of several runs can be joined. */
    static void writeCsv(Report report, Writer out) throws IOException {
        Setup setup = report.setup();
        out.write(FIELDS.stream().map(Field::name).collect(joining(",", "", ",ranks,backend,transport,data\n")));
        String job = "," + setup.ranks() + "," + setup.backend() + "," + setup.transport() + "," + setup.data() + "\n";
        for (Measurement measurement : report.measurements()) {
            out.write(FIELDS.stream()
                    .map(field -> text(field.value.apply(measurement)))
                    .collect(joining(",", "", job)));
        }
    }

    static void writeJson(Report report, Writer out) throws IOException {
        Setup setup = report.setup();
        JsonGenerator json = new JsonFactory().createGenerator(out).useDefaultPrettyPrinter();
        json.writeStartObject();
        json.writeStringField("rankwire", setup.version());
        json.writeStringField("java", setup.java());
        json.writeFieldName("jvm_options");
        json.writeArray(
                setup.jvmOptions().toArray(String[]::new), 0, setup.jvmOptions().size());
        json.writeStringField("system", setup.system());
        json.writeNumberField("cores", setup.cores());
        json.writeNumberField("ranks", setup.ranks());
        json.writeStringField("backend", setup.backend());
        json.writeStringField("transport", setup.transport());
        json.writeStringField("data", setup.data());
        json.writeNumberField("warm_up_s", setup.warmUpSeconds());
        json.writeNumberField("time_s", setup.seconds());
        json.writeArrayFieldStart("results");
        for (Measurement measurement : report.measurements()) {
            json.writeStartObject();
            for (Field field : FIELDS) {
                Object value = field.value.apply(measurement);
                json.writeFieldName(field.name);
                if (value instanceof Number) {
                    json.writeNumber(text(value));
                } else {
                    json.writeString(text(value));
                }
            }
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeEndObject();
        json.writeRaw('\n');
        json.flush();
    }

    private static BigDecimal rounded(double value) {
        return new BigDecimal(value, new MathContext(4));
    }

    private static String text(Object value) {
        return value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    }
}
