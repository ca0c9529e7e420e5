package io.rankwire.cli.trace;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.MinimalPrettyPrinter;
import io.rankwire.internal.memory.Hashing;
import io.rankwire.internal.trace.Activity;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Writes operations in Chrome's trace event format: a process for each rank, a slice for each operation. */
final class ChromeTrace implements Closeable {
    /** Viewers take an id of 0 for the kernel's idle task. */
    private static final int FIRST_ID = 1;

    /** Keeps an arrow's head inside its slice, however the viewer rounds. */
    private static final long INSET_NANOS = 2;

    private record Row(int rank, int lane) {}

    private final JsonGenerator json;
    private final long originNanos;
    private final Set<Integer> namedRanks = new HashSet<>();

    /** Thread ids start above those of all processes, lest a viewer take one for a process's main thread. */
    private int nextThread = 100_000;

    /** Starts a trace whose time 0 is the given {@link System#nanoTime}. */
    ChromeTrace(OutputStream out, long originNanos) throws IOException {
        this.originNanos = originNanos;
        json = new JsonFactory().createGenerator(out).setPrettyPrinter(new MinimalPrettyPrinter() {
            private static final long serialVersionUID = 1L;

            @Override
            public void writeArrayValueSeparator(JsonGenerator generator) throws IOException {
                generator.writeRaw(",\n");
            }
        });
        json.writeStartObject();
        json.writeArrayFieldStart("traceEvents");
    }

    /** Adds one process's operations. Those that never ended are drawn up to the given time. */
    void add(List<Activity> activities, long lastNanos) throws IOException {
        Map<Integer, Lanes> lanes = new HashMap<>();
        Map<Row, Integer> threads = new HashMap<>();
        for (Activity activity : activities.stream()
                .sorted(Comparator.comparingLong(Activity::startNanos))
                .toList()) {
            long endNanos = activity.endNanos() == Activity.UNFINISHED ? lastNanos : activity.endNanos();
            int lane = lanes.computeIfAbsent(activity.rank(), _ -> new Lanes()).take(activity.startNanos(), endNanos);
            Row row = new Row(activity.rank(), lane);
            Integer thread = threads.get(row);
            if (thread == null) {
                thread = open(row);
                threads.put(row, thread);
            }
            slice(activity, thread, endNanos);
            arrow(activity, thread, endNanos);
        }
    }

    private int open(Row row) throws IOException {
        int thread = nextThread++;
        if (namedRanks.add(row.rank)) {
            name("process_name", row.rank, thread, "rank " + row.rank);
        }
        name("thread_name", row.rank, thread, "operations");
        return thread;
    }

    private void name(String kind, int rank, int thread, String name) throws IOException {
        startEvent("M", kind, rank, thread);
        json.writeObjectFieldStart("args");
        json.writeStringField("name", name);
        json.writeEndObject();
        json.writeEndObject();
    }

    private void slice(Activity activity, int thread, long endNanos) throws IOException {
        startEvent("X", activity.name(), activity.rank(), thread);
        json.writeStringField("cat", activity.kind().name().toLowerCase(Locale.ROOT));
        micros("ts", activity.startNanos() - originNanos);
        micros("dur", endNanos - activity.startNanos());
        json.writeObjectFieldStart("args");
        json.writeStringField("call", activity.call());
        if (!activity.site().isEmpty()) {
            json.writeStringField("at", activity.site());
        }
        if (activity.kind() != Activity.Kind.COLLECTIVE) {
            json.writeNumberField("peer", activity.message().peer());
            json.writeNumberField("tag", activity.message().tag());
            json.writeNumberField("bytes", activity.message().bytes());
        }
        if (activity.endNanos() == Activity.UNFINISHED) {
            json.writeBooleanField("unfinished", true);
        } else if (!activity.error().isEmpty()) {
            json.writeStringField("error", activity.error());
        }
        json.writeEndObject();
        json.writeEndObject();
    }

    /** Writes this end of an arrow from the start of a send to the end of its receive. */
    private void arrow(Activity activity, int thread, long endNanos) throws IOException {
        Activity.Message message = activity.message();
        boolean sends = activity.kind() == Activity.Kind.SEND;
        if (message.sequence() == 0 || (!sends && activity.kind() != Activity.Kind.RECEIVE)) {
            return;
        }
        long source = sends ? activity.rank() : message.peer();
        long target = sends ? message.peer() : activity.rank();
        // Viewers read an id as one 64-bit number in hex.
        long id = Hashing.mix(activity.world() + (source << 32 | target)) + message.sequence();
        startEvent(sends ? "s" : "f", "message", activity.rank(), thread);
        json.writeStringField("cat", "message");
        json.writeStringField("id", "0x" + Long.toHexString(id));
        long atNanos = sends ? activity.startNanos() : Math.max(activity.startNanos(), endNanos - INSET_NANOS);
        micros("ts", atNanos - originNanos);
        if (!sends) {
            json.writeStringField("bp", "e");
        }
        json.writeEndObject();
    }

    private void startEvent(String phase, String name, int rank, int thread) throws IOException {
        json.writeStartObject();
        json.writeStringField("ph", phase);
        json.writeStringField("name", name);
        json.writeNumberField("pid", FIRST_ID + rank);
        json.writeNumberField("tid", thread);
    }

    private void micros(String field, long nanos) throws IOException {
        json.writeNumberField(field, BigDecimal.valueOf(nanos, 3));
    }

    @Override
    public void close() throws IOException {
        json.writeEndArray();
        json.writeEndObject();
        json.writeRaw('\n');
        json.close();
    }
}
