package io.rankwire.internal.collective.agreement;

/** The collectives. The ordinals travel between ranks, so new ones go at the end. */
public enum Kind {
    BARRIER("barrier", false),
    BROADCAST("broadcast", false),
    ALL_REDUCE("allReduce", false),
    REDUCE("reduce", false),
    REDUCE_SCATTER("reduceScatter", false),
    ALL_GATHER("allGather", false),
    GATHER("gather", false),
    SCATTER("scatter", false),
    ALL_TO_ALL("allToAll", false),
    UNEVEN_ALL_GATHER("allGather", true),
    UNEVEN_GATHER("gather", true),
    UNEVEN_SCATTER("scatter", true),
    UNEVEN_ALL_TO_ALL("allToAll", true),
    SPLIT("split", false);

    public final String method;

    /** Whether the call takes counts. */
    public final boolean uneven;

    Kind(String method, boolean uneven) {
        this.method = method;
        this.uneven = uneven;
    }
}
