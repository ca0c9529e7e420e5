package io.rankwire.cli.inspect;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import io.rankwire.internal.diagnose.Snapshot;
import java.io.IOException;
import java.io.StringWriter;
import java.util.List;

/** The ranks of a job as JSON. Scripts rely on these field names, so they are spelled out here and never change. */
public final class JsonView {
    private interface Fields<T> {
        void write(T item) throws IOException;
    }

    private final JsonGenerator json;

    private JsonView(JsonGenerator json) {
        this.json = json;
    }

    public static String of(int worldSize, List<RankView> ranks) throws IOException {
        StringWriter text = new StringWriter();
        JsonFactory factory =
                JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();
        try (JsonGenerator json = factory.createGenerator(text).useDefaultPrettyPrinter()) {
            JsonView view = new JsonView(json);
            json.writeStartObject();
            json.writeNumberField("worldSize", worldSize);
            view.objects("ranks", ranks, view::rank);
            json.writeEndObject();
        }
        return text + "\n";
    }

    private void rank(RankView view) throws IOException {
        json.writeNumberField("rank", view.rank());
        json.writeObjectField(
                "pid", view.contact() == null ? null : view.contact().pid());
        json.writeStringField("address", view.address());
        json.writeStringField("state", view.state().word());
        json.writeStringField("note", view.note());
        objects("waits", view.waits(), call -> {
            json.writeStringField("call", call.text());
            json.writeStringField("site", call.site());
            json.writeStringField("thread", call.thread());
            json.writeNumberField("waitedMillis", call.waitedMillis());
        });
        if (view.snapshot() != null) {
            snapshot(view.snapshot());
        }
    }

    private void snapshot(Snapshot snapshot) throws IOException {
        array("waitsForRanks", snapshot.blockers(), rank -> json.writeNumber(rank.intValue()));
        json.writeNumberField("unmatchedCount", snapshot.heldCount());
        objects("unmatched", snapshot.held(), held -> {
            json.writeNumberField("source", held.source());
            json.writeStringField("message", held.text());
        });
        array("hints", snapshot.hints(), json::writeString);
        array("recent", snapshot.recent(), json::writeString);
        objects("peers", snapshot.peers(), traffic -> {
            json.writeNumberField("rank", traffic.peer());
            json.writeStringField("transport", traffic.transport());
            json.writeNumberField("bytesSent", traffic.bytesSent());
            json.writeNumberField("bytesReceived", traffic.bytesReceived());
            json.writeStringField("note", traffic.departure());
        });
    }

    private <T> void objects(String name, List<T> items, Fields<T> fields) throws IOException {
        array(name, items, item -> {
            json.writeStartObject();
            fields.write(item);
            json.writeEndObject();
        });
    }

    private <T> void array(String name, List<T> items, Fields<T> element) throws IOException {
        json.writeArrayFieldStart(name);
        for (T item : items) {
            element.write(item);
        }
        json.writeEndArray();
    }
}
