package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.wire.JoinRequest;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.error.Failure;

/** Something that happens to a starting rank. */
sealed interface Event {
    /** A call that the start-up must take over or close. */
    sealed interface Call extends Event {
        Connection connection();
    }

    /** A rank asks to be let in. */
    record Joined(JoinRequest request, Connection connection) implements Call {}

    /** A higher rank has connected. */
    record Connected(int rank, Connection connection) implements Call {}

    record Received(int rank, Message kind, Decoder body) implements Event {}

    /** A rank's connection has ended. */
    record Lost(int rank) implements Event {}

    /** A rank's heartbeats have stopped. */
    record Silent(int rank) implements Event {}

    /** A rank of another protocol version has asked to be let in. */
    record Refused(int rank, Failure reason) implements Event {}
}
