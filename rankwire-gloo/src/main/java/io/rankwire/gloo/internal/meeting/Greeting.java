package io.rankwire.gloo.internal.meeting;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.config.Terms;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.SecureRandom;

/**
 * How two Java ranks recognise each other, so that they can speak Rankwire's own protocol on the socket between them. Each
 * publishes a nonce in its {@linkplain HostName host name}. The caller then sends, in place of Gloo's id, the listener's nonce, its
 * rank and a greeting; the listener answers with a greeting. A nonce is negative, so it is no id, and tells a listener from
 * one that had its port in an earlier world.
 */
record Greeting(long nonce, Terms terms) {
    static Greeting random(Terms terms) {
        return new Greeting(new SecureRandom().nextLong() | Long.MIN_VALUE, terms);
    }

    void write(SocketChannel socket) throws IOException {
        writeWords(socket, nonce, terms.creditBytes(), terms.heartbeatTimeoutNanos());
    }

    static Greeting read(SocketChannel socket) throws IOException {
        return new Greeting(readWord(socket), new Terms(readWord(socket), readWord(socket)));
    }

    static void writeWords(SocketChannel socket, long... words) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(words.length * Long.BYTES).order(LITTLE_ENDIAN);
        bytes.asLongBuffer().put(words);
        while (bytes.hasRemaining()) {
            socket.write(bytes);
        }
    }

    static long readWord(SocketChannel socket) throws IOException {
        ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN);
        while (word.hasRemaining()) {
            if (socket.read(word) < 0) {
                throw new EOFException("it hung up");
            }
        }
        return word.getLong(0);
    }
}
