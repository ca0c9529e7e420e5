package io.rankwire.djl;

/** What {@link DistributedDataParallel#shard} does with the last records of an epoch, when there is not one for each rank. */
public enum Remainder {
    /** Some ranks get one record more than others, and their gradients count for more. This is the default. */
    USE,

    /** The records are left out, so in each step all ranks have batches of one size. */
    DROP
}
