package io.rankwire.internal.collective;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * The kind of thread that calls a collective, beside the kinds that have called the group's earlier ones. Two threads
 * that run freely can swap places between ranks without ever being inside calls at once, and that shows as two ranks each
 * being in a role that the other had before.
 *
 * <p>A role is a thread's name without its digits. The thread that made the group has none, since it may hand
 * the group to a helper on some ranks only. Nor has one that runs a task of an executor or a future, since chance picks it.
 *
 * @param name empty for none
 * @param earlier the last few other roles
 * @param isNew whether this is the first call since the group changed threads
 */
public record ThreadRole(String name, List<String> earlier, boolean isNew) {
    public static final ThreadRole NONE = new ThreadRole("", List.of(), false);

    private static final int MAX_EARLIER = 4;
    private static final int MAX_NAME_LENGTH = 40;

    /** Returns the role of the current thread, which takes the group over from one that had this role. */
    ThreadRole next(boolean madeTheGroup) {
        String full = madeTheGroup ? "" : Thread.currentThread().getName();
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < full.length() && text.length() < MAX_NAME_LENGTH; i++) {
            if (!Character.isDigit(full.charAt(i))) {
                text.append(full.charAt(i));
            }
        }
        String role = text.toString();

        String next = role.isEmpty() || runsATask() ? "" : role;
        return new ThreadRole(
                next,
                Stream.concat(Stream.of(name), earlier.stream())
                        .filter(other -> !other.isEmpty() && !other.equals(next))
                        .limit(MAX_EARLIER)
                        .toList(),
                true);
    }

    ThreadRole again() {
        return isNew ? new ThreadRole(name, earlier, false) : this;
    }

    private static boolean runsATask() {
        return Arrays.stream(Thread.currentThread().getStackTrace())
                .anyMatch(frame -> frame.getClassName().startsWith("java.util.concurrent."));
    }

    /** Returns a number that differs between roles that have just come to {@linkplain #swapsWith swap}, and is mostly 0. */
    public long digest() {
        return isNew && !earlier.isEmpty() ? name.hashCode() : 0;
    }

    public boolean swapsWith(ThreadRole other) {
        return earlier.contains(other.name) && other.earlier.contains(name);
    }

    public byte[] toBytes() {
        Encoder out = new Encoder().putText(name);
        return out.putList(earlier, out::putText).toBytes();
    }

    public static ThreadRole of(byte[] bytes) {
        Decoder in = new Decoder(bytes);
        return new ThreadRole(in.getText(), in.getList(in::getText), false);
    }
}
