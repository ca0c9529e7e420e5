package io.rankwire.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** Reads the JSON that the command writes. */
final class Json {
    private Json() {}

    static JsonNode parse(String text) {
        try {
            return new ObjectMapper().readTree(text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns one field of each object in an array, as text. */
    static List<String> column(JsonNode array, String field) {
        return array.valueStream().map(item -> item.path(field).asText()).toList();
    }
}
