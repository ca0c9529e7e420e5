package io.rankwire.internal.trace;

import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.EventType;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** The JFR event. It has no stack, as it is committed by whichever thread drives the engine. */
@Name("io.rankwire.Operation")
@Label("Rankwire Operation")
@Description("A send, receive, probe or collective, from its posting to its end")
@Category("Rankwire")
@StackTrace(false)
final class OperationEvent extends Event {
    @Label("Rank")
    int rank;

    @Label("Name")
    String name = "";

    @Label("Call")
    String call = "";

    @Label("Peer")
    @Description("The other end's rank in the world, or -1")
    int peer;

    @Label("Tag")
    int tag;

    @Label("Bytes")
    @DataAmount
    long bytes;

    @Label("Sequence")
    @Description("The message's number among those from its sender to its receiver, or 0")
    long sequence;

    @Label("Error")
    @Nullable
    String error;

    /** Registers the event, and returns what tells whether a running recording wants it. */
    static BooleanSupplier register() {
        return EventType.getEventType(OperationEvent.class)::isEnabled;
    }

    static Consumer<Activity> start() {
        OperationEvent event = new OperationEvent();
        event.begin();
        return event::finish;
    }

    private void finish(Activity activity) {
        end();
        if (shouldCommit()) {
            rank = activity.rank();
            name = activity.name();
            call = activity.call();
            peer = activity.message().peer();
            tag = activity.message().tag();
            bytes = activity.message().bytes();
            sequence = activity.message().sequence();
            error = activity.error().isEmpty() ? null : activity.error();
            commit();
        }
    }
}
