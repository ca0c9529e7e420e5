package io.rankwire.cli.bench;

import java.util.List;
import java.util.Locale;

/** What can be timed. {@link Steps} says what each does. */
enum Operation {
    PINGPONG("4,4KiB,64KiB"),
    ONEWAY("2MiB,32MiB"),
    EXCHANGE("4,2MiB"),
    WINDOW("16"),
    BARRIER("0"),
    ALLREDUCE("4,64KiB,2MiB,16MiB"),
    BROADCAST,
    REDUCE,
    ALLGATHER,
    GATHER,
    SCATTER,
    REDUCESCATTER,
    ALLTOALL;

    final String defaultSizes;

    Operation() {
        this("64KiB,16MiB");
    }

    Operation(String defaultSizes) {
        this.defaultSizes = defaultSizes;
    }

    /** Returns the operation of a name, or the operations of a group's name. */
    static List<Operation> named(String name) {
        List<Operation> all = List.of(values());
        List<Operation> found = switch (name.toLowerCase(Locale.ROOT)) {
            case "all" -> all;
            case "messages" -> all.stream().filter(Operation::isBetweenPairs).toList();
            case "collectives" ->
                all.stream().filter(operation -> !operation.isBetweenPairs()).toList();
            case "latency" -> List.of(PINGPONG);
            case "bandwidth" -> List.of(ONEWAY);
            case "rate" -> List.of(WINDOW);
            default ->
                all.stream()
                        .filter(operation -> operation.name().equalsIgnoreCase(name.replaceAll("[-_]", "")))
                        .toList();
        };
        if (found.isEmpty()) {
            throw new BenchException("unknown case '" + name + "'; use "
                    + String.join(", ", all.stream().map(Operation::toString).toList())
                    + ", or one of latency, bandwidth, rate, messages, collectives and all");
        }
        return found;
    }

    boolean isBetweenPairs() {
        return switch (this) {
            case PINGPONG, ONEWAY, EXCHANGE, WINDOW -> true;
            default -> false;
        };
    }

    /** Returns whether the largest tensor has an equal part for each rank. */
    boolean hasParts() {
        return switch (this) {
            case ALLGATHER, GATHER, SCATTER, REDUCESCATTER, ALLTOALL -> true;
            default -> false;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
