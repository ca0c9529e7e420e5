package io.rankwire.jobs.programs;

/** What the ranks of {@link Traffic} do with the victim. */
public enum Activity {
    /** They wait for a message that it never sends. */
    IDLE,
    /** Messages that fit in a frame. */
    EAGER,
    /** Large tensors of Rankwire's own memory, which peers on a host copy directly. */
    MAPPED,
    /** Large wrapped arrays, which pass through the link in pieces. */
    STREAMED,
    COLLECTIVE,
    /** A seeded mixture of sizes, kinds of memory and collectives. */
    MIXED
}
