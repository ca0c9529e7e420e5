package io.rankwire.internal.p2p;

import io.rankwire.internal.type.Datatype;

/** Describes the message of an operation that has succeeded. The source is a rank of its group. Nobody changes the shape. */
@SuppressWarnings("ArrayRecordComponent")
public record Result(int source, int tag, Datatype dtype, long[] shape) {}
