package io.rankwire.cli.rank;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.PeerLostException;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * What a rank whose main method threw tells its launcher. On the wire: the components in order, as {@link
 * DataOutputStream} writes them, except that the trace is plain UTF-8 up to the end of the stream.
 *
 * @param rank the rank in the world
 * @param secondary whether the rank failed only because it lost a peer
 * @param type the name of the exception's class
 * @param trace the exception as {@link Throwable#printStackTrace()} gives it
 */
public record CrashReport(int rank, boolean secondary, String type, String trace) {
    private static final int MAX_TRACE_BYTES = 4 << 20;

    /** Ends the search of a chain of causes that loops. */
    private static final int MAX_CAUSES = 100;

    static CrashReport of(int rank, Throwable thrown) {
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        boolean secondary = Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .anyMatch(PeerLostException.class::isInstance);
        return new CrashReport(rank, secondary, thrown.getClass().getName(), trace.toString());
    }

    /** Returns once the launcher has taken the report, so that it precedes whatever this rank does next. */
    void sendTo(Path socket) throws IOException {
        // A pending interrupt would close the channel.
        boolean interrupted = Thread.interrupted();
        try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            DataOutputStream out = new DataOutputStream(Channels.newOutputStream(channel));
            out.writeInt(rank);
            out.writeBoolean(secondary);
            out.writeUTF(type);
            byte[] text = trace.getBytes(UTF_8);
            out.write(text, 0, Math.min(text.length, MAX_TRACE_BYTES));
            channel.shutdownOutput();
            channel.read(ByteBuffer.allocate(1));
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Reads one report. The rank waits until the caller closes the connection. */
    public static CrashReport readFrom(InputStream stream) throws IOException {
        DataInputStream in = new DataInputStream(stream);
        return new CrashReport(
                in.readInt(), in.readBoolean(), in.readUTF(), new String(in.readNBytes(MAX_TRACE_BYTES), UTF_8));
    }
}
