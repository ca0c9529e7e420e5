package io.rankwire.cli.trace;

import java.util.Comparator;
import java.util.PriorityQueue;

/** Spreads a rank's operations over rows, since a viewer cannot draw two that overlap in one. */
final class Lanes {
    private record Busy(int lane, long untilNanos) {}

    private final PriorityQueue<Busy> busy = new PriorityQueue<>(Comparator.comparingLong(Busy::untilNanos));
    private final PriorityQueue<Integer> free = new PriorityQueue<>();

    /** Returns the lowest lane that is free, from 0. Operations must come in the order of their starts. */
    int take(long startNanos, long endNanos) {
        while (!busy.isEmpty() && busy.element().untilNanos < startNanos) {
            free.add(busy.remove().lane);
        }
        int lane = free.isEmpty() ? busy.size() : free.remove();
        busy.add(new Busy(lane, endNanos));
        return lane;
    }
}
