package io.rankwire.internal.simulator;

import static io.rankwire.internal.p2p.Receive.ANY;

import io.rankwire.internal.simulator.Script.Fault;
import io.rankwire.internal.simulator.Step.Kind;
import io.rankwire.internal.type.Datatype;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Makes up a {@link Script}. It writes both sides of each exchange, so that most of a program makes sense, and then adds
 * mistakes. Each script draws its own rates, since a bug often needs much of one thing and none of another.
 */
final class ScriptWriter {
    private static final Datatype[] DTYPES = {Datatype.UINT8, Datatype.INT16, Datatype.FLOAT32, Datatype.INT64};

    private final SplittableRandom random;
    private final int ranks;
    private final List<List<Integer>> groups = new ArrayList<>();
    private final List<List<List<Step>>> programs = new ArrayList<>();
    private final int mistakes;
    private final int wildcards;
    private final int blocking;
    private final int interrupts;
    private final int large;
    private final int collectives;
    private final int closedArenas;
    private final int tags;

    private ScriptWriter(SplittableRandom random) {
        this.random = random;
        this.ranks = pick(1, 2, 2, 2, 3, 3, 3, 4, 5);
        this.mistakes = pick(0, 0, 0, 3, 10);
        this.wildcards = pick(0, 10, 60);
        this.blocking = pick(10, 50, 90);
        this.interrupts = pick(0, 0, 0, 30, 80);
        this.large = pick(0, 5, 30, 60);
        this.collectives = pick(0, 0, 10, 40);
        this.closedArenas = blocking < 90 ? pick(0, 0, 30) : 0;
        this.tags = pick(1, 2, 4);
    }

    static Script write(SplittableRandom random) {
        return new ScriptWriter(random).write();
    }

    private Script write() {
        List<Integer> world = new ArrayList<>();
        for (int rank = 0; rank < ranks; rank++) {
            world.add(rank);
            programs.add(percent(15) ? List.of(new ArrayList<>(), new ArrayList<>()) : List.of(new ArrayList<>()));
        }
        groups.add(world);
        for (int left = pick(0, 1, 2); left > 0; left--) {
            List<Integer> shuffled = new ArrayList<>(world);
            Collections.shuffle(shuffled, random);
            List<Integer> members = List.copyOf(shuffled.subList(0, 1 + random.nextInt(ranks)));
            // Equal lists are told apart by the order in which they are made, and ranks make groups as they need them.
            if (groups.lastIndexOf(members) < 1) {
                groups.add(members);
            }
        }
        int scenes = 1 + random.nextInt(14);
        for (int scene = 0; scene < scenes; scene++) {
            addScene(random.nextInt(groups.size()));
        }
        List<Fault> faults = new ArrayList<>();
        for (int left = pick(0, 0, 0, 0, 1, 1, 2); left > 0; left--) {
            Fault.Kind kind = pick(Fault.Kind.KILL, Fault.Kind.KILL, Fault.Kind.PAUSE, Fault.Kind.FREEZE);
            faults.add(new Fault(kind, random.nextInt(ranks), random.nextInt(12 * scenes)));
        }
        long budget = pick(0, 1000, 4096 * ranks, 4096 * ranks, 16_384 * ranks, 1 << 20);
        return new Script(budget, groups, programs, faults, pick(0, 0, 3));
    }

    private void addScene(int group) {
        int dice = random.nextInt(100);
        if (percent(collectives)) {
            addCollective(group);
        } else if (percent(closedArenas)) {
            List<Step> thread = thread(member(group));
            thread.add(Step.of(Kind.SLEEP, group, 1 + random.nextInt(200_000)));
            thread.add(Step.of(Kind.CLOSE_ARENAS, group, 0));
        } else if (dice < 55) {
            addMessage(group, member(group), member(group), layout());
        } else if (dice < 62) {
            addBurst(group);
        } else if (dice < 70) {
            addRotation(group);
        } else if (dice < 85) {
            Kind kind = pick(Kind.AWAIT, Kind.AWAIT_ANY, Kind.AWAIT_TIMED, Kind.CANCEL);
            thread(member(group)).add(Step.of(kind, group, duration()));
        } else if (dice < 95) {
            thread(member(group)).add(Step.of(Kind.SLEEP, group, duration()));
        } else {
            Kind kind = group > 0 ? Kind.CLOSE_GROUP : pick(Kind.CLOSE, Kind.ABORT);
            thread(member(group)).add(Step.of(kind, group, 0));
        }
    }

    private void addMessage(int group, int from, int to, Layout layout) {
        int tag = random.nextInt(tags);
        if (!percent(mistakes)) {
            insert(thread(from), call(Kind.SEND, group, to, tag, layout));
        }
        int source = percent(wildcards) ? ANY : percent(mistakes) ? member(group) : from;
        int wanted = percent(wildcards) ? ANY : percent(mistakes) ? tag + 1 : tag;
        List<Step> thread = thread(to);
        if (percent(10)) {
            boolean waits = random.nextBoolean();
            thread.add(new Step(waits ? Kind.PROBE : Kind.TRY_PROBE, group, source, wanted, layout, waits, patience()));
        }
        if (!percent(mistakes)) {
            Layout into = percent(mistakes) ? layout() : percent(20) ? reshaped(layout) : layout;
            insert(thread, call(percent(30) ? Kind.RECEIVE_NEW : Kind.RECEIVE, group, source, wanted, into));
        }
    }

    /** Enough messages one way to use up credit and fill the link. */
    private void addBurst(int group) {
        int from = member(group);
        int to = member(group);
        if (random.nextBoolean()) {
            thread(to).add(Step.of(Kind.SLEEP, group, duration()));
        }
        Layout layout = new Layout(Datatype.UINT8, pick(1, 200, 500, 900));
        for (int left = 3 + random.nextInt(16); left > 0; left--) {
            addMessage(group, from, to, layout);
        }
    }

    /** Each member sends a tensor to the next, and receives into the same one. */
    private void addRotation(int group) {
        List<Integer> members = groups.get(group);
        Layout layout = layout();
        int back = percent(3 * mistakes) ? 1 : members.size() - 1;
        for (int i = 0; i < members.size(); i++) {
            List<Step> thread = thread(members.get(i));
            thread.add(new Step(Kind.SEND, group, members.get((i + 1) % members.size()), 0, layout, false, 0));
            if (percent(30)) {
                thread.add(Step.of(Kind.SLEEP, group, 1 + random.nextInt(200_000)));
            }
            thread.add(call(Kind.RECEIVE_OVER_SEND, group, members.get((i + back) % members.size()), 0, layout));
        }
    }

    private void addCollective(int group) {
        Kind kind = pick(Kind.BARRIER, Kind.ALL_REDUCE);
        Layout layout = new Layout(Datatype.INT32, percent(large) ? 1500 : random.nextInt(40));
        for (int member : groups.get(group)) {
            if (!percent(mistakes)) {
                Step step = percent(mistakes)
                        ? call(Kind.ALL_REDUCE, group, 0, 0, new Layout(Datatype.INT32, 41))
                        : call(kind, group, 0, 0, layout);
                programs.get(member).getFirst().add(step);
            }
        }
    }

    private Step call(Kind kind, int group, int peer, int tag, Layout layout) {
        boolean waits = percent(blocking);
        return new Step(kind, group, peer, tag, layout, waits, waits ? patience() : 0);
    }

    private void insert(List<Step> thread, Step step) {
        thread.add(percent(15) ? random.nextInt(thread.size() + 1) : thread.size(), step);
    }

    /** The sizes lie around the limits of a cell, of the least cost, of a frame and of a shared copy's chunk. */
    private Layout layout() {
        Datatype dtype = pick(DTYPES);
        int bytes = percent(large) ? 16_000 + random.nextInt(40_000) : random.nextInt(pick(9, 70, 600, 3000));
        Layout flat = new Layout(dtype, bytes / dtype.byteSize());
        return percent(30) ? reshaped(flat) : flat;
    }

    private Layout reshaped(Layout layout) {
        long count = layout.bytes() / layout.dtype().byteSize();
        return switch (random.nextInt(3)) {
            case 0 -> count == 1 ? new Layout(layout.dtype()) : new Layout(layout.dtype(), count);
            case 1 -> new Layout(layout.dtype(), 1, count);
            default -> new Layout(layout.dtype(), count, 1);
        };
    }

    private long patience() {
        // Short ones strike while the bytes are moving.
        return !percent(interrupts) ? 0 : percent(60) ? 1 + random.nextInt(200_000) : duration();
    }

    private long duration() {
        return 1 + random.nextLong(pick(50_000L, 300_000L, 300_000L, 2_000_000L, 600_000_000L, 2_000_000_000L));
    }

    private int member(int group) {
        return groups.get(group).get(random.nextInt(groups.get(group).size()));
    }

    private List<Step> thread(int rank) {
        return programs.get(rank).get(random.nextInt(programs.get(rank).size()));
    }

    private boolean percent(int chance) {
        return random.nextInt(100) < chance;
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
