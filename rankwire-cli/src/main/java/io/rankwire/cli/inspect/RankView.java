package io.rankwire.cli.inspect;

import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.internal.bootstrap.inspect.Inspection.Contact;
import io.rankwire.internal.diagnose.Snapshot;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What has been found out about one rank.
 *
 * @param contact null if nobody knows of its process
 * @param note why it is in that state, or empty
 * @param snapshot null unless it has started and has answered
 */
public record RankView(
        int rank,
        @Nullable Contact contact,
        State state,
        String note,
        List<Snapshot.Call> waits,
        @Nullable Snapshot snapshot) {

    /** The names of these, in lower case, are part of the JSON format. */
    public enum State {
        STARTING,
        RUNNING,
        WAITING,
        BLOCKED,
        CLOSING,
        FROZEN,
        GONE,
        UNKNOWN;

        String word() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static RankView silent(int rank, @Nullable Contact contact, State state, String note) {
        return new RankView(rank, contact, state, note, List.of(), null);
    }

    static RankView of(Inspection answer) {
        Contact self = answer.self();
        Snapshot snapshot = answer.snapshot();
        if (snapshot == null) {
            String call = "init(), for " + answer.awaited();
            List<Snapshot.Call> waits = List.of(new Snapshot.Call(call, "", "", answer.startingMillis(), ""));
            return new RankView(self.rank(), self, State.STARTING, "", waits, null);
        }
        State state = switch (snapshot.state()) {
            // A wait with a limit of its own cannot deadlock, but to a person it is a wait all the same.
            case RUNNING -> snapshot.calls().isEmpty() ? State.RUNNING : State.WAITING;
            case WAITING -> State.WAITING;
            case STUCK -> State.BLOCKED;
            case CLOSING -> State.CLOSING;
        };
        return new RankView(self.rank(), self, state, String.join("; ", snapshot.others()), snapshot.calls(), snapshot);
    }

    /** Returns an address as {@code --address} takes it. */
    static String text(InetSocketAddress address) {
        String host = address.getAddress().getHostAddress();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    @Nullable
    String address() {
        return contact == null || contact.address() == null ? null : text(contact.address());
    }

    List<Snapshot.Traffic> peers() {
        return snapshot == null ? List.of() : snapshot.peers();
    }
}
