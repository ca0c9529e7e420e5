package io.rankwire.internal.bootstrap.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.os.Label;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a rank shows of itself in {@code /proc}, so that an inspector finds it without knocking on any port.
 *
 * @param job equal for the ranks of one world
 * @param formerJob that of the world which this one is to succeed by a repair, or 0
 * @param address where it listens, or null while it has not reached its store
 * @param identity its listener's
 * @param initMethod where its job meets, perhaps cut short
 */
public record RankLabel(
        long pid,
        long job,
        long formerJob,
        int rank,
        int worldSize,
        @Nullable InetSocketAddress address,
        long identity,
        String initMethod) {
    private static final String PREFIX = "rankwire-rank ";
    private static final int WORDS = 9;
    private static final String NO_ADDRESS = "-";

    /** Returns a process's labels: one for each world of several processes that it is in. */
    public static List<RankLabel> of(long pid) {
        return Label.of(pid, PREFIX).stream()
                .flatMap(text -> parse(pid, text).stream())
                .toList();
    }

    /** Returns the labels of this host's other processes that have a rank in a world which meets in the given way. */
    public static List<RankLabel> ofOtherProcesses(InitMethod method, int rank) {
        return ProcessHandle.allProcesses()
                .filter(process -> !process.equals(ProcessHandle.current()))
                .flatMap(process -> of(process.pid()).stream())
                .filter(label -> label.rank == rank && label.initMethod.equals(method.toString()))
                .toList();
    }

    String text() {
        String text = String.join(
                " ",
                PREFIX + Long.toHexString(job),
                Integer.toString(rank),
                Integer.toString(worldSize),
                address == null ? NO_ADDRESS : address.getAddress().getHostAddress(),
                Integer.toString(address == null ? 0 : address.getPort()),
                Long.toHexString(identity),
                Long.toHexString(formerJob),
                URLEncoder.encode(initMethod, UTF_8));
        if (text.length() <= Label.MAX_LENGTH) {
            return text;
        }
        // The cut must not fall inside an escape.
        int escape = text.lastIndexOf('%', Label.MAX_LENGTH - 1);
        return text.substring(0, escape > Label.MAX_LENGTH - 3 ? escape : Label.MAX_LENGTH);
    }

    private static Optional<RankLabel> parse(long pid, String text) {
        String[] words = text.split(" ", -1);
        if (words.length != WORDS) {
            return Optional.empty();
        }
        try {
            int size = Setting.integer(words[3], "the size", 1, Setting.MAX_WORLD_SIZE);
            return Optional.of(new RankLabel(
                    pid,
                    Long.parseUnsignedLong(words[1], 16),
                    Long.parseUnsignedLong(words[7], 16),
                    Setting.integer(words[2], "the rank", 0, size - 1),
                    size,
                    words[4].equals(NO_ADDRESS)
                            ? null
                            : new InetSocketAddress(InetAddress.ofLiteral(words[4]), Integer.parseInt(words[5])),
                    Long.parseUnsignedLong(words[6], 16),
                    URLDecoder.decode(words[8], UTF_8)));
        } catch (IllegalArgumentException notOurs) {
            return Optional.empty();
        }
    }
}
