package io.rankwire.internal.diagnose;

import io.rankwire.internal.codec.Encoder;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Makes up what investigators send each other: well formed but senseless, and sometimes spoilt. */
public final class RandomMessages {
    /** The kinds, in the order in which the wire numbers them. */
    enum Kind {
        ROUTINE_QUERY,
        QUERY,
        ANSWER,
        VERDICT,
        WARNED
    }

    private static final List<String> TEXTS = List.of("", "recv(", "barrier()", "$1\\", "%s\n", "\u00e9\u4e16");
    private static final long[] NUMBERS = {0, 0, 0, 0, 1, 1, 2, -1, 20_000, Long.MAX_VALUE, Long.MIN_VALUE};

    private final SplittableRandom random;

    RandomMessages(SplittableRandom random) {
        this.random = random;
    }

    /** Returns a message as if from the given rank. */
    public static byte[] next(SplittableRandom random, int from) {
        RandomMessages messages = new RandomMessages(random);
        byte[] message = messages.wellFormed(from);
        return random.nextInt(8) == 0 ? messages.spoil(message) : message;
    }

    public static byte[] verdict(List<Integer> ranks, long epoch) {
        Encoder out = new Encoder().putEnum(Kind.VERDICT);
        return out.putList(ranks, rank -> out.putInt(rank).putLong(epoch))
                .putText("Deadlock")
                .toBytes();
    }

    private byte[] wellFormed(int from) {
        Kind kind = random.nextBoolean() ? Kind.ANSWER : oneOf(Kind.values());
        Encoder out = new Encoder().putEnum(kind);
        return (switch (kind) {
                    case ROUTINE_QUERY, QUERY -> out.putLong(number()).putLong(number());
                    case ANSWER -> SnapshotCodec.write(out.putLong(random.nextInt(5)), snapshot(from));
                    case VERDICT, WARNED ->
                        out.putList(some(this::rank), rank -> out.putInt(rank).putLong(number()))
                                .putText(text());
                })
                .toBytes();
    }

    Snapshot snapshot(int rank) {
        return new Snapshot(
                rank,
                random.nextBoolean() ? Snapshot.State.STUCK : oneOf(Snapshot.State.values()),
                random.nextInt(4) == 0 ? number() : 0,
                number(),
                some(this::rank),
                some(() -> new Snapshot.Call(text(), text(), text(), number(), text())),
                some(() -> new Snapshot.Pending(text(), some(this::rank))),
                some(this::text),
                number(),
                some(() -> new Snapshot.Held(rank(), text())),
                some(this::text),
                some(() -> new Snapshot.Traffic(
                        rank(), text(), number(), number(), number(), number(), random.nextInt(8) == 0, text())),
                some(this::text));
    }

    byte[] spoil(byte[] message) {
        byte[] spoilt = random.nextInt(3) == 0 ? Arrays.copyOf(message, random.nextInt(message.length + 8)) : message;
        for (int left = random.nextInt(4); left > 0 && spoilt.length > 0; left--) {
            spoilt[random.nextInt(spoilt.length)] = (byte) (random.nextBoolean() ? 0x7F : random.nextInt());
        }
        return spoilt;
    }

    private <T> List<T> some(Supplier<T> maker) {
        return Stream.generate(maker).limit(random.nextInt(3)).toList();
    }

    private <T> T oneOf(T[] choices) {
        return choices[random.nextInt(choices.length)];
    }

    private int rank() {
        return random.nextInt(8) == 0 ? (int) number() : random.nextInt(3);
    }

    private long number() {
        return NUMBERS[random.nextInt(NUMBERS.length)];
    }

    private String text() {
        return TEXTS.get(random.nextInt(TEXTS.size()));
    }
}
