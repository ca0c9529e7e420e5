package io.rankwire.testing;

import io.rankwire.Options;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Base64;

/** One rank's part in a job, which travels to its worker as a line of text. */
record Assignment(Transport transport, int port, int rank, int size, Tuning tuning, Scenario scenario)
        implements Serializable {

    Options options() {
        return tuning.builder()
                .initMethod("tcp://127.0.0.1:" + port)
                .transport(transport.toString())
                .rank(rank)
                .worldSize(size)
                .build();
    }

    String encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(this);
        } catch (IOException e) {
            throw new IllegalArgumentException("the scenario captures something that cannot be shipped: " + e, e);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    static Assignment decode(String line) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in = new ObjectInputStream(
                new ByteArrayInputStream(Base64.getDecoder().decode(line)))) {
            return (Assignment) in.readObject();
        }
    }
}
