package io.rankwire.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.ClassPrepareEvent;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.request.ClassPrepareRequest;
import io.rankwire.cli.testing.Running;
import org.junit.jupiter.api.Test;

class DebuggingTest {
    /** The rank stands still, with all its threads, for longer than both limits. */
    @Test
    void aBreakpointDoesNotEndTheJob() throws Exception {
        try (Running job = Subjects.launch("exchange", "-n", 2, "--debug", "1:0")
                .env("RANKWIRE_TIMEOUT", "250ms")
                .env("RANKWIRE_HEARTBEAT_TIMEOUT", "250ms")
                .start()) {
            VirtualMachine rank = attach(
                    job.awaitOutput("^\\[1] Listening .* address: (\\d+)$").group(1));
            ClassPrepareRequest loading = rank.eventRequestManager().createClassPrepareRequest();
            loading.addClassFilter(Subjects.class.getName());
            loading.enable();
            var subjects = awaitEvent(rank, ClassPrepareEvent.class).referenceType();
            rank.eventRequestManager()
                    .createBreakpointRequest(
                            subjects.methodsByName("exchange").getFirst().location())
                    .enable();
            rank.resume();
            awaitEvent(rank, BreakpointEvent.class);
            Thread.sleep(1000);
            rank.dispose();
            assertThat(job.await().assertSuccess().err()).isEmpty();
        }
    }

    private static VirtualMachine attach(String port) throws Exception {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(candidate -> candidate.transport().name().equals("dt_socket"))
                .findFirst()
                .orElseThrow();
        var arguments = connector.defaultArguments();
        arguments.get("hostname").setValue("127.0.0.1");
        arguments.get("port").setValue(port);
        return connector.attach(arguments);
    }

    /** Leaves the rank suspended at the event. */
    private static <T> T awaitEvent(VirtualMachine rank, Class<T> type) throws InterruptedException {
        while (true) {
            EventSet events = rank.eventQueue().remove(30_000);
            for (var event : events) {
                if (type.isInstance(event)) {
                    return type.cast(event);
                }
            }
            events.resume();
        }
    }
}
