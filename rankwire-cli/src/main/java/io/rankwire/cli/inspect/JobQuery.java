package io.rankwire.cli.inspect;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.rankwire.cli.inspect.RankView.State;
import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.internal.bootstrap.inspect.Inspection.Contact;
import io.rankwire.internal.bootstrap.inspect.RankLabel;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.ProcessId;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Asks all the ranks of a job at once, so that frozen ones cost one time limit between them. It starts from the ranks that
 * were found or named, and any answer leads to the rest.
 */
public final class JobQuery {
    private record Reply(RankView view, List<Contact> members) {}

    private final List<Optional<String>> tokens;
    private final Duration limit;
    private final CompletionService<Reply> replies;
    private final Map<Integer, RankView> views = new HashMap<>();
    private int pending;
    private long deadlineNanos;

    private JobQuery(JobChoice job, Duration limit, ExecutorService threads) {
        this.tokens = job.tokens();
        this.limit = limit;
        this.replies = new ExecutorCompletionService<>(threads);
    }

    /** Returns a view of every rank, in order. */
    public static List<RankView> run(JobChoice job, Duration limit) throws InspectException, InterruptedException {
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
        try {
            JobQuery query = new JobQuery(job, limit, threads);
            int size = job.address() != null ? query.startAt(job.address()) : query.startFrom(job.labels());
            query.collect();
            Map<Integer, String> departures = query.departures();
            return IntStream.range(0, size)
                    .mapToObj(rank -> query.conclude(rank, departures))
                    .toList();
        } finally {
            threads.shutdownNow();
        }
    }

    private int startAt(InetSocketAddress address) throws InspectException {
        String problem;
        try {
            Inspection answer = ask(address, Inspection.ANY_LISTENER);
            accept(new Reply(RankView.of(answer), answer.members()));
            return answer.worldSize();
        } catch (SocketTimeoutException e) {
            problem = silence() + "; try another rank";
        } catch (IOException e) {
            problem = e.getMessage() + "; the address must be a rank's own, which is not the store's";
        } catch (Failure e) {
            problem = refusal(e);
        }
        throw new InspectException("cannot inspect " + RankView.text(address) + ": " + problem);
    }

    private int startFrom(List<RankLabel> labels) {
        for (RankLabel label : labels) {
            InetSocketAddress address = label.address();
            if (address == null) {
                Contact contact = new Contact(label.rank(), label.pid(), null, 0, true);
                views.putIfAbsent(
                        label.rank(),
                        ProcessId.state(label.pid()) == ProcessId.State.STOPPED
                                ? stopped(contact)
                                : without(contact, State.STARTING, "waits for the store at " + label.initMethod()));
            } else {
                boolean local = Processes.sharesNetwork(label.pid());
                boolean reachable = local || !address.getAddress().isLoopbackAddress();
                visit(new Contact(label.rank(), label.pid(), reachable ? address : null, label.identity(), local));
            }
        }
        return labels.getFirst().worldSize();
    }

    private void visit(Contact contact) {
        if (views.containsKey(contact.rank())) {
            return;
        }
        InetSocketAddress address = contact.address();
        if (address == null) {
            String note = "listens on the loopback of another host or network namespace; inspect it from there";
            views.put(contact.rank(), without(contact, State.UNKNOWN, note));
        } else if (isStopped(contact)) {
            views.put(contact.rank(), stopped(contact));
        } else {
            views.put(contact.rank(), frozen(contact));
            pending++;
            deadlineNanos = System.nanoTime() + limit.toNanos();
            var _ = replies.submit(() -> call(contact, address));
        }
    }

    /** The label proves that the number means the same process here as it does to the rank. */
    private static boolean isStopped(Contact contact) {
        return ProcessId.state(contact.pid()) == ProcessId.State.STOPPED
                && RankLabel.of(contact.pid()).stream().anyMatch(label -> label.identity() == contact.identity());
    }

    private void collect() throws InterruptedException {
        for (; pending > 0; pending--) {
            Future<Reply> reply = replies.poll(deadlineNanos - System.nanoTime(), NANOSECONDS);
            if (reply == null) {
                return;
            }
            try {
                accept(reply.get());
            } catch (ExecutionException e) {
                throw new IllegalStateException("could not ask a rank", e.getCause());
            }
        }
    }

    private void accept(Reply reply) {
        views.put(reply.view.rank(), reply.view);
        reply.members.forEach(this::visit);
    }

    private Reply call(Contact contact, InetSocketAddress address) {
        RankView failed;
        try {
            Inspection answer = ask(address, contact.identity());
            return new Reply(RankView.of(answer), answer.members());
        } catch (SocketTimeoutException e) {
            failed = frozen(contact);
        } catch (IOException e) {
            failed = without(contact, State.UNKNOWN, "cannot be reached: " + e.getMessage());
        } catch (Failure e) {
            failed = without(contact, State.UNKNOWN, refusal(e));
        }
        return new Reply(failed, List.of());
    }

    private Inspection ask(InetSocketAddress address, long identity) throws IOException {
        for (int next = 0; ; next++) {
            try {
                return Inspection.ask(address, identity, tokens.get(next).orElse(null), limit);
            } catch (Failure refused) {
                if (next == tokens.size() - 1) {
                    throw refused;
                }
            }
        }
    }

    /** The handshake's advice is meant for ranks. */
    private static String refusal(Failure e) {
        return String.valueOf(e.getMessage())
                .replaceFirst(
                        "; give (all|every) rank.*TOKEN.*",
                        "; set " + Processes.TOKEN_VARIABLE + " as the job has it, or use the job's ~/.rankwire/token");
    }

    private String silence() {
        return "no answer within " + Words.duration(limit.toNanos());
    }

    private RankView frozen(Contact contact) {
        return without(contact, State.FROZEN, silence() + ": paused, overloaded or cut off");
    }

    private static RankView stopped(Contact contact) {
        return without(contact, State.FROZEN, "stopped by a signal; `kill -CONT " + contact.pid() + "` resumes it");
    }

    private static RankView without(Contact contact, State state, String note) {
        return RankView.silent(contact.rank(), contact, state, note);
    }

    /** Returns how ranks have ended, according to their peers. */
    private Map<Integer, String> departures() {
        Map<Integer, String> departures = new HashMap<>();
        for (RankView view : views.values()) {
            for (Snapshot.Traffic traffic : view.peers()) {
                // A rank that is closing drops its links to peers that carry on.
                if (view.state() != State.CLOSING && !traffic.departure().isEmpty()) {
                    departures.putIfAbsent(traffic.peer(), traffic.departure());
                }
            }
        }
        return departures;
    }

    private RankView conclude(int rank, Map<Integer, String> departures) {
        boolean isPyTorch = views.values().stream()
                .filter(other -> rank < other.peers().size())
                .anyMatch(other -> other.peers().get(rank).transport().equals("gloo"));
        String note = isPyTorch
                ? "a PyTorch rank, which cannot be inspected"
                : "not found here, and no rank that answered knows of it";
        RankView view = views.getOrDefault(rank, RankView.silent(rank, null, State.UNKNOWN, note));
        String departure = departures.get(rank);
        return view.state() == State.UNKNOWN && departure != null
                ? RankView.silent(rank, view.contact(), State.GONE, departure)
                : view;
    }
}
