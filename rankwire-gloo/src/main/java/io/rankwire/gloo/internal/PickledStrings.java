package io.rankwire.gloo.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.backend.Strings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Receive;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The strings of a group with a PyTorch member, as that member's object calls pass a {@code str}.
 *
 * <p>{@code send_object_list} is two messages: the size of each pickle as an int64, and then the pickles. It has no tag
 * but 0. With another tag a PyTorch rank can only mean a tensor, so there a string stays UTF-8.
 */
final class PickledStrings extends Strings {
    private static final int OBJECT_TAG = 0;

    private final BitSet pyTorchMembers;

    PickledStrings(Communicator group, BitSet pyTorchMembers) {
        super(group);
        this.pyTorchMembers = pyTorchMembers;
    }

    @Override
    public void send(Consumer<byte[]> sendBytes, String text, int dst, int tag) {
        if (tag != OBJECT_TAG || !pyTorchMembers.get(dst)) {
            super.send(sendBytes, text, dst, tag);
            return;
        }
        byte[] pickle = encode("sendString", text);
        try {
            sendBytes.accept(ByteBuffer.allocate(Long.BYTES)
                    .order(LITTLE_ENDIAN)
                    .putLong(pickle.length)
                    .array());
        } catch (Failure.Mismatch e) {
            throw new Failure.Mismatch(
                    group.who() + ": sendString" + group.suffix() + ": rank " + dst + " is not in"
                            + " recv_object_list with a list of one, which is how PyTorch receives a string with tag 0. Nothing"
                            + " was sent, and its receive still waits. To fill a tensor with UTF-8, use sendBytes or another tag");
        }
        sendBytes.accept(pickle);
    }

    @Override
    public String receive(Supplier<byte[]> nextMessage, byte[] message, int source, int tag) {
        long[] sizes = tag == OBJECT_TAG && pyTorchMembers.get(source) ? sizesIn(message) : new long[0];
        if (sizes.length == 0) {
            return super.receive(nextMessage, message, source, tag);
        }
        byte[] pickles = nextMessage.get();
        if (sizes.length > 1 || sizes[0] != pickles.length) {
            throw notAString(
                    "recvString",
                    source,
                    "is not a list of one object, but the sizes " + Arrays.toString(sizes) + " and " + pickles.length
                            + " bytes");
        }
        return decode("recvString", pickles, source);
    }

    @Override
    public boolean isOneMessage(int member, int tag) {
        return (tag != OBJECT_TAG && tag != Receive.ANY) || (member != Receive.ANY && !pyTorchMembers.get(member));
    }

    /** Returns none if the message is text. As text, each size would end in four NULs. */
    private static long[] sizesIn(byte[] message) {
        long[] words = new long[message.length % Long.BYTES == 0 ? message.length / Long.BYTES : 0];
        ByteBuffer.wrap(message).order(LITTLE_ENDIAN).asLongBuffer().get(words);
        return Arrays.stream(words).allMatch(word -> word > 0 && word <= Integer.MAX_VALUE) ? words : new long[0];
    }

    @Override
    public byte[] encode(String call, String text) {
        return Pickle.ofString(toUtf8(call, text));
    }

    @Override
    public String decode(String call, byte[] bytes, int source) {
        ByteBuffer utf8 = Pickle.stringIn(bytes)
                .orElseThrow(() -> notAString(
                        call, source, "is not the pickle of a str, which a string is where PyTorch takes part"));
        return fromUtf8(call, utf8, source);
    }
}
