package io.rankwire.internal.connect;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import io.rankwire.internal.transport.shm.ShmTransport;
import io.rankwire.internal.transport.tcp.TcpTransport;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the transport of one pair. Each end sends an offer, which has its address for each transport. It attaches to the
 * other's addresses, and sends a verdict on each. Both then open the first transport that neither has ruled out.
 */
public final class TransportNegotiation implements AutoCloseable {
    /** Every transport, the best first. */
    private static final List<Transport> TRANSPORTS = List.of(new ShmTransport(), new TcpTransport());

    private static final String ANY = "auto";

    /** Has either a candidate, or the first reason why the transport was ruled out. */
    private static final class Choice {
        final Transport transport;
        Transport.@Nullable Candidate candidate;
        String obstacle = "";

        Choice(Transport transport) {
            this.transport = transport;
        }

        /** An empty reason changes nothing. */
        void ruleOut(String reason) {
            if (obstacle.isEmpty() && !reason.isEmpty()) {
                obstacle = reason;
                release();
            }
        }

        void release() {
            if (candidate != null) {
                candidate.close();
                candidate = null;
            }
        }
    }

    private final Transport.Pair pair;
    private final String wanted;
    private final List<Choice> choices = new ArrayList<>();
    private String peerWanted = ANY;

    /** Prepares this rank's end of the transport that it wants, or of all of them for {@code auto}. */
    public TransportNegotiation(Transport.Pair pair, String wanted) {
        this.pair = pair;
        this.wanted = wanted;
        for (Transport transport : TRANSPORTS) {
            choices.add(prepare(transport));
        }
    }

    private Choice prepare(Transport transport) {
        Choice choice = new Choice(transport);
        choice.ruleOut(transport.obstacle(pair).orElse(""));
        if (!wanted.equals(ANY) && !wanted.equals(transport.name())) {
            choice.ruleOut("rank " + pair.rank() + " has the transport " + wanted);
        }
        try {
            choice.candidate = choice.obstacle.isEmpty() ? transport.prepare(pair) : null;
        } catch (IOException e) {
            choice.ruleOut(describe(e));
        }
        return choice;
    }

    private String describe(IOException failure) {
        return "on rank " + pair.rank() + ", " + failure.getMessage();
    }

    /** Appends the first message. */
    public Encoder offer(Encoder out) {
        out.putText(wanted);
        for (Choice choice : choices) {
            out.putText(choice.obstacle).putBytes(choice.candidate == null ? new byte[0] : choice.candidate.address());
        }
        return out;
    }

    public void onOffer(Decoder in) {
        peerWanted = in.getText();
        for (Choice choice : choices) {
            choice.ruleOut(in.getText());
            byte[] address = in.getBytes();
            try {
                if (choice.candidate != null) {
                    choice.candidate.attach(address);
                }
            } catch (IOException e) {
                choice.ruleOut(describe(e));
            }
        }
    }

    /** Appends the second message, after {@link #onOffer}. The socket carries no message after it. */
    public Encoder verdict(Encoder out) {
        for (Choice choice : choices) {
            out.putText(choice.obstacle);
        }
        return out;
    }

    public void onVerdict(Decoder in) {
        for (Choice choice : choices) {
            choice.ruleOut(in.getText());
        }
    }

    /** Returns why the verdicts have left no transport, if they have. With {@code auto} at both ends, TCP is always left. */
    public Optional<String> obstacle() {
        if (best() != null) {
            return Optional.empty();
        }
        Choice missed = choices.stream()
                .filter(choice -> List.of(wanted, peerWanted).contains(choice.transport.name()))
                .findFirst()
                .orElse(choices.getLast());
        return Optional.of("the transport is " + missed.transport.name() + ", but ranks " + pair.rank() + " and "
                + pair.peer() + " cannot " + missed.transport.requirement() + ": " + missed.obstacle
                + ". The transport auto falls back to TCP");
    }

    private @Nullable Choice best() {
        for (Choice choice : choices) {
            if (choice.candidate != null) {
                return choice;
            }
        }
        return null;
    }

    /** Returns the endpoint of a pair without an {@link #obstacle}. It takes over the socket. */
    public Endpoint open(SocketChannel socket, @Nullable TlsChannel tls, EventSelector selector) throws IOException {
        Choice best = Objects.requireNonNull(best());
        Endpoint endpoint = Objects.requireNonNull(best.candidate).open(socket, tls, selector);
        best.candidate = null;
        return endpoint;
    }

    /** Releases what no endpoint has taken over. */
    @Override
    public void close() {
        for (Choice choice : choices) {
            choice.release();
        }
    }
}
