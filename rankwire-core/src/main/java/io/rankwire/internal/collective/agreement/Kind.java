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
    SPLIT("split", false),
    UNEVEN_REDUCE_SCATTER("reduceScatter", true),
    SCAN("scan", false),
    EXCLUSIVE_SCAN("exclusiveScan", false),
    ALL_REDUCE_INDEXED("allReduceIndexed", false),
    BROADCAST_NEW("broadcastNew", false),
    ALL_GATHER_NEW("allGatherNew", false),
    GATHER_NEW("gatherNew", false),
    SCATTER_NEW("scatterNew", false),
    ALL_TO_ALL_NEW("allToAllNew", false),
    BROADCAST_BYTES("broadcastBytes", false),
    ALL_GATHER_BYTES("allGatherBytes", false);

    public final String method;

    /** Whether the call takes counts. */
    public final boolean uneven;

    Kind(String method, boolean uneven) {
        this.method = method;
        this.uneven = uneven;
    }
}
