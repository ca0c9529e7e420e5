package io.rankwire.internal.engine;

import io.rankwire.internal.trace.Activity;
import io.rankwire.internal.trace.FlightRecording;
import io.rankwire.internal.trace.TraceLog;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Describes an engine's operations to whatever records them. Guarded by the engine's lock. */
public final class Tracer {
    private final Engine engine;
    private final long world;
    private final @Nullable TraceLog log = TraceLog.ofProcess();
    private boolean flightRecorded;

    private Tracer(Engine engine, long world) {
        this.engine = engine;
        this.world = world;
    }

    /** Makes an engine traceable, before any other thread uses it. The number tells its world from others. */
    public static void install(Engine engine, long world) {
        FlightRecording.joinIfStarted();
        Tracer tracer = new Tracer(engine, world);
        engine.tracing = tracer;
        tracer.tick();
    }

    void tick() {
        flightRecorded = FlightRecording.isOn();
        engine.tracer = flightRecorded || log != null ? this : null;
    }

    Trace begin(Operation operation) {
        return new Trace(operation);
    }

    /** One operation's record, from its posting to its end. */
    final class Trace {
        private final Operation operation;
        private final Activity posted;
        private final long entry;
        private final @Nullable Consumer<Activity> event;

        private Trace(Operation operation) {
            this.operation = operation;
            this.posted = describe(operation.describe(), System.nanoTime(), Activity.UNFINISHED);
            this.entry = log == null ? 0 : log.add(posted);
            this.event = flightRecorded ? FlightRecording.begin() : null;
        }

        void end() {
            Activity ended = describe(posted.call(), posted.startNanos(), System.nanoTime());
            if (log != null) {
                log.replace(entry, ended);
            }
            if (event != null) {
                event.accept(ended);
            }
        }

        private Activity describe(String call, long startNanos, long endNanos) {
            Activity.Kind kind = Activity.Kind.COLLECTIVE;
            Activity.Message message = Activity.Message.NONE;
            if (operation instanceof Send send) {
                kind = Activity.Kind.SEND;
                message = messageOf(send);
            } else if (operation instanceof Receive receive) {
                kind = receive.isProbe() ? Activity.Kind.PROBE : Activity.Kind.RECEIVE;
                message = messageOf(receive);
            }
            String error =
                    operation.error == null ? "" : operation.error.getClass().getSimpleName();
            return new Activity(world, engine.rank, kind, call, startNanos, endNanos, message, error);
        }
    }

    private static Activity.Message messageOf(Send send) {
        // The number of a send that never left the queue goes to the next message.
        boolean left = send.error == null || send.stage != Send.Stage.QUEUED;
        return new Activity.Message(send.peer, send.tag, send.bytes, left ? send.sequence : 0);
    }

    private static Activity.Message messageOf(Receive receive) {
        Envelope matched = receive.matched;
        return matched != null
                ? new Activity.Message(matched.peer().rank, matched.tag(), matched.bytes(), matched.sequence())
                : new Activity.Message(Math.max(-1, receive.peer), Math.max(-1, receive.tag), receive.bytes, 0);
    }
}
