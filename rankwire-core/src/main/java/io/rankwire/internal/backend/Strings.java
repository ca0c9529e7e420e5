package io.rankwire.internal.backend;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** How one group's strings travel. Here it is as UTF-8, and what would not arrive as the same text is refused. */
public class Strings {
    protected final Communicator group;

    public Strings(Communicator group) {
        this.group = group;
    }

    /** Sends a string as one message of bytes, or more. */
    public void send(Consumer<byte[]> sendBytes, String text, int dst, int tag) {
        sendBytes.accept(toUtf8("sendString", text));
    }

    /** Returns the string whose first message has been received. */
    public String receive(Supplier<byte[]> nextMessage, byte[] message, int source, int tag) {
        return fromUtf8("recvString", ByteBuffer.wrap(message), source);
    }

    /** Returns whether a string to or from a member is one message of UTF-8, so that one request can stand for it. */
    public boolean isOneMessage(int member, int tag) {
        return true;
    }

    /** Returns the bytes that stand for a string in a collective. */
    public byte[] encode(String call, String text) {
        return toUtf8(call, text);
    }

    /** Returns the string that a member has given to a collective. */
    public String decode(String call, byte[] bytes, int source) {
        return fromUtf8(call, ByteBuffer.wrap(bytes), source);
    }

    public final byte[] toUtf8(String call, String text) {
        for (int index = 0; index < text.length(); ) {
            int codePoint = text.codePointAt(index);
            if (codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE) {
                throw new IllegalArgumentException(
                        group.who() + ": " + call + ": the string has half a surrogate pair, "
                                + "U+%04X".formatted(codePoint) + ", at index " + index
                                + ", which UTF-8 cannot hold; cut strings between code points, and send other data as bytes");
            }
            index += Character.charCount(codePoint);
        }
        return text.getBytes(UTF_8);
    }

    public final String fromUtf8(String call, ByteBuffer bytes, int source) {
        try {
            return UTF_8.newDecoder().decode(bytes).toString();
        } catch (CharacterCodingException e) {
            throw notAString(
                    call,
                    source,
                    "is not UTF-8: byte " + bytes.position() + " is 0x%02X".formatted(bytes.get(bytes.position())));
        }
    }

    protected final Failure.Mismatch notAString(String call, int source, String how) {
        return new Failure.Mismatch(group.who() + ": " + call + group.suffix() + ": what rank " + source + " sent "
                + how + ". Send a string, or take the bytes as they are with "
                + call.replaceFirst("Strings?$", "Bytes"));
    }
}
