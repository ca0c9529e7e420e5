package io.rankwire.cuda.nccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.device.Mover;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Puts a rank's jobs in the one order that all ranks use, across all pairs and groups, which is what keeps NCCL from
 * deadlocking. It is Skeen's algorithm: each rank in a job proposes a stamp above all that it has seen, the greatest
 * counts, and a job runs when no other can still come before it. Only matched transfers are proposed, so a proposal never
 * waits for a program.
 *
 * <p>Its memos are {@code kind:1 team:8 generation:8 body}. This object is its own lock.
 */
final class Agenda {
    static final String ABORTED = "its communicator was aborted, because a transfer on it failed or was given up";

    /** The body is the generation's unique id. */
    private static final byte UNIQUE_ID = 0;

    /** The generation is condemned. A body says why there will be no other. */
    private static final byte CONDEMNED = 1;

    private static final int HEADER_BYTES = 1 + 2 * Long.BYTES;
    private static final int MAX_REFUSAL_BYTES = 400;

    private final Mover.Host host;
    private final TreeMap<Long, Job> jobs = new TreeMap<>();
    private final Map<List<Integer>, Team> teams = new HashMap<>();
    private final Map<Long, Team> teamsById = new HashMap<>();

    /** Jobs that have ended here, but whose bytes may still be on their way to a peer. */
    private final Set<Job> unanswered = new HashSet<>();

    private long clock;
    private boolean warned;

    /** The thread to wake when there is something to run or to abort. */
    volatile @Nullable Thread runner;

    Agenda(Mover.Host host) {
        this.host = host;
    }

    synchronized Team team(List<Integer> members) {
        Team team = teams.computeIfAbsent(members, Team::new);
        teamsById.put(team.id, team);
        return team;
    }

    synchronized Job propose(Job job) {
        // A stamp ends in its proposer's rank, so no two jobs get the same.
        clock = (clock / host.size() + 1) * host.size() + host.rank();
        job.stamp = clock;
        job.generation = job.team.generation;
        job.source.hold();
        jobs.put(job.stamp, job);
        return job;
    }

    synchronized void onSharedGpu() {
        if (!warned) {
            warned = true;
            host.warn("ranks share a GPU, which NCCL refuses, so the CPU reduces their tensors. Give each rank a GPU"
                    + " of its own, or set RANKWIRE_BACKEND=rankwire to silence this");
        }
    }

    synchronized void agree(Job job, long stamp, long generation) {
        if (job.state != Job.State.PROPOSED) {
            return;
        }
        jobs.remove(job.stamp);
        job.stamp = stamp;
        job.generation = generation;
        job.state = Job.State.AGREED;
        jobs.put(stamp, job);
        clock = Math.max(clock, stamp);
        retireBefore(job.team, generation);
    }

    synchronized void cancel(Job job) {
        unanswered.remove(job);
        if (job.state == Job.State.PROPOSED) {
            end(job, "it was cancelled");
        } else if (job.state != Job.State.OVER) {
            // The peers may be in it already, and nothing but an abort gets them out.
            condemn(job.team, job.generation);
        }
    }

    /** Has every member abort a communicator. */
    synchronized void condemn(Team team, long generation) {
        if (generation >= team.generation) {
            tellMembers(CONDEMNED, team, generation, new byte[0]);
        }
        retireBefore(team, generation + 1);
    }

    /** Has every member abort a communicator, and make no other for this team. */
    synchronized void refuse(Team team, long generation, String reason) {
        byte[] text = reason.getBytes(UTF_8);
        team.refusal = reason;
        tellMembers(CONDEMNED, team, generation, Arrays.copyOf(text, Math.min(text.length, MAX_REFUSAL_BYTES)));
        retireBefore(team, generation + 1);
    }

    private void retireBefore(Team team, long generation) {
        team.generation = Math.max(team.generation, generation);
        team.uniqueIds.keySet().removeIf(old -> old < team.generation);
        unanswered.removeIf(Job::isCondemned);
        for (Job job : List.copyOf(jobs.values())) {
            if (job.state == Job.State.AGREED && job.isCondemned()) {
                end(job, ABORTED);
            }
        }
        LockSupport.unpark(runner);
    }

    synchronized void end(Job job, @Nullable String failure) {
        jobs.remove(job.stamp, job);
        job.source.letGo(1);
        job.failure = failure;
        job.state = Job.State.OVER;
        if (failure == null && job.kind != Job.Kind.RECEIVE && !job.isCondemned()) {
            unanswered.add(job);
        }
        LockSupport.unpark(runner);
    }

    synchronized List<Job> unanswered() {
        return List.copyOf(unanswered);
    }

    /**
     * Returns what to run next, if anything. A send and a receive of one pair go together, so that both directions move at
     * once. The peer may run them apart; with more than one each way, that could deadlock.
     */
    synchronized List<Job> next() {
        List<Job> batch = new ArrayList<>(2);
        for (Job job : jobs.values()) {
            if (job.state != Job.State.AGREED
                    || !(batch.isEmpty() || (batch.size() == 1 && pairs(batch.get(0), job)))) {
                break;
            }
            job.state = Job.State.RUNNING;
            batch.add(job);
        }
        batch.forEach(job -> jobs.remove(job.stamp));
        return batch;
    }

    private static boolean pairs(Job first, Job second) {
        return first.team.equals(second.team)
                && first.generation == second.generation
                && first.kind != second.kind
                && first.kind != Job.Kind.COLLECTIVE
                && second.kind != Job.Kind.COLLECTIVE;
    }

    void shareUniqueId(Team team, long generation, byte[] uniqueId) {
        tellMembers(UNIQUE_ID, team, generation, uniqueId);
    }

    private void tellMembers(byte kind, Team team, long generation, byte[] body) {
        byte[] memo = ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put(kind)
                .putLong(team.id)
                .putLong(generation)
                .put(body)
                .array();
        team.members.stream().filter(member -> member != host.rank()).forEach(member -> host.tell(member, memo));
    }

    synchronized void onMemo(ByteBuffer memo) {
        byte kind = memo.get();
        Team team = teamsById.get(memo.getLong());
        long generation = memo.getLong();
        byte[] body = new byte[memo.remaining()];
        memo.get(body);
        if (team == null) {
            return;
        }
        if (kind == CONDEMNED) {
            if (body.length > 0) {
                team.refusal = new String(body, UTF_8);
            }
            retireBefore(team, generation + 1);
        } else if (generation >= team.generation) {
            team.uniqueIds.put(generation, body);
        }
    }

    synchronized byte @Nullable [] takeUniqueId(Team team, long generation) {
        return team.uniqueIds.remove(generation);
    }

    synchronized void onGone(int peer) {
        for (Team team : teams.values()) {
            if (peer != host.rank() && team.members.contains(peer)) {
                condemn(team, team.generation);
            }
        }
    }
}
