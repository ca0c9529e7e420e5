package io.rankwire.internal.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * An {@link Activity} in a fixed number of bytes. The first byte is 0 while the slot is unused or being written, so a
 * process that is killed midway leaves a gap and no garbage.
 */
@SuppressWarnings("EnumOrdinal")
final class TraceSlot {
    static final int BYTES = 320;

    private static final int MAX_CALL_BYTES = 160;
    private static final int MAX_SITE_BYTES = 64;
    private static final int MAX_ERROR_BYTES = 40;

    private TraceSlot() {}

    static void write(ByteBuffer slot, Activity activity) {
        Activity.Message message = activity.message();
        slot.put((byte) 0);
        VarHandle.storeStoreFence();
        slot.putLong(activity.world())
                .putInt(activity.rank())
                .putLong(activity.startNanos())
                .putLong(activity.endNanos())
                .putInt(message.peer())
                .putInt(message.tag())
                .putLong(message.bytes())
                .putLong(message.sequence());
        putText(slot, activity.call(), MAX_CALL_BYTES);
        putText(slot, activity.site(), MAX_SITE_BYTES);
        putText(slot, activity.error(), MAX_ERROR_BYTES);
        VarHandle.storeStoreFence();
        slot.put(0, (byte) (activity.kind().ordinal() + 1));
    }

    static Optional<Activity> read(ByteBuffer slot) {
        int kind = slot.get() - 1;
        if (kind < 0) {
            return Optional.empty();
        }
        long world = slot.getLong();
        int rank = slot.getInt();
        long startNanos = slot.getLong();
        long endNanos = slot.getLong();
        var message = new Activity.Message(slot.getInt(), slot.getInt(), slot.getLong(), slot.getLong());
        String call = getText(slot);
        String site = getText(slot);
        return Optional.of(new Activity(
                world, rank, Activity.Kind.values()[kind], call, site, startNanos, endNanos, message, getText(slot)));
    }

    private static void putText(ByteBuffer slot, String text, int limit) {
        byte[] bytes = text.getBytes(UTF_8);
        int length = Math.min(bytes.length, limit);
        slot.put((byte) length).put(bytes, 0, length);
    }

    private static String getText(ByteBuffer slot) {
        byte[] bytes = new byte[Byte.toUnsignedInt(slot.get())];
        slot.get(bytes);
        return new String(bytes, UTF_8);
    }
}
