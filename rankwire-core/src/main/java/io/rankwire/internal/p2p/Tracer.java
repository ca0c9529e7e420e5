package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.trace.Activity;
import io.rankwire.internal.trace.FlightRecording;
import io.rankwire.internal.trace.TraceLog;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Describes a rank's operations to whatever records them. */
public final class Tracer {
    private final MessageEngine engine;
    private @Nullable TraceLog log;
    private long world;
    private Supplier<String> callSite = () -> "";
    private boolean installed;
    private boolean flightRecorded;
    private boolean on;

    Tracer(MessageEngine engine) {
        this.engine = engine;
    }

    /** Makes the rank traceable, before any other thread uses it. The number tells its world from others. */
    public void install(long identity, Supplier<String> knownCallSite) {
        callSite = knownCallSite;
        FlightRecording.joinIfStarted();
        world = identity;
        log = TraceLog.ofProcess();
        installed = true;
        tick();
    }

    /** Notices recordings that have begun or ended. */
    public void tick() {
        flightRecorded = installed && FlightRecording.isOn();
        on = flightRecorded || log != null;
    }

    /** Without the lock, it gives a hint. */
    public boolean isOn() {
        return on;
    }

    Trace begin(Operation operation, long startNanos) {
        return new Trace(operation, startNanos);
    }

    /** One operation's record, from its posting to its end. */
    final class Trace {
        private final Operation operation;
        private final Activity posted;
        private final long entry;
        private final @Nullable Consumer<Activity> event;

        private Trace(Operation operation, long startNanos) {
            this.operation = operation;
            String site = log == null ? "" : callSite.get();
            this.posted = describe(operation.describe(), site, startNanos, Activity.UNFINISHED, null);
            this.entry = log == null ? 0 : log.add(posted);
            this.event = flightRecorded ? FlightRecording.begin() : null;
        }

        void end(@Nullable Failure failure) {
            Activity ended =
                    describe(operation.describe(), posted.site(), posted.startNanos(), System.nanoTime(), failure);
            if (log != null) {
                log.replace(entry, ended);
            }
            if (event != null) {
                event.accept(ended);
            }
        }

        private Activity describe(String call, String site, long startNanos, long endNanos, @Nullable Failure failure) {
            Activity.Kind kind = Activity.Kind.COLLECTIVE;
            Activity.Message message = Activity.Message.NONE;
            if (operation instanceof Send send) {
                kind = Activity.Kind.SEND;
                message = new Activity.Message(send.peer.rank, send.tag, send.bytes, send.number);
            } else if (operation instanceof Receive receive) {
                kind = receive instanceof Probe ? Activity.Kind.PROBE : Activity.Kind.RECEIVE;
                message = messageOf(receive);
            }
            return new Activity(
                    world,
                    engine.rank,
                    kind,
                    call,
                    site,
                    startNanos,
                    endNanos,
                    message,
                    failure == null ? "" : failure.kind());
        }
    }

    private static Activity.Message messageOf(Receive receive) {
        if (receive.isMatched) {
            Envelope matched = receive.envelope();
            return new Activity.Message(matched.source(), matched.tag(), matched.bytes(), matched.number());
        }
        long bytes = receive instanceof BufferReceive into ? into.bytes : 0;
        return new Activity.Message(Math.max(-1, receive.source), Math.max(-1, receive.tag), bytes, 0);
    }
}
