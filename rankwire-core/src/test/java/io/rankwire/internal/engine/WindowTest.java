package io.rankwire.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What happens to rank 0's tensor when its collective fails just while rank 1 is writing to it. */
class WindowTest {
    private final Failure cause = new Failure("given up");
    private final MemorySegment heap = SharedHeap.instance().memory();
    private final List<Cable> cables = List.of(Cable.rings(2048, heap), Cable.loop(2048, heap), Cable.loop(2048, heap));
    private final Engine owner = engine(0, cables.get(1).near(), cables.get(0).near());
    private final Engine visitor = engine(1, cables.get(0).far(), cables.get(2).near());
    private final Region tensor = Region.allocate(Datatype.INT8, new long[] {1024});
    private final Collective owners = new Visit(owner, tensor, () -> {}).begin();
    private int visits;

    private static Engine engine(int rank, Endpoint... links) {
        Limits limits = new Limits(Long.MAX_VALUE, Long.MAX_VALUE, 0, true);
        Terms terms = Terms.of(limits, 2);
        return new Engine(rank, links, new Terms[] {terms, terms}, limits, new Census(false), () -> 0, _ -> {});
    }

    @AfterEach
    void stop() {
        owner.abort(cause);
        visitor.abort(cause);
        cables.forEach(Cable::close);
    }

    @Test
    void theOwnerWaitsForAVisitorThatIsInside() {
        visit(() -> {
            giveUp();
            assertThat(owners.hasEnded()).isFalse();
        });

        settle(owner);
        assertThat(visits).isEqualTo(1);
        assertThat(owners.error).isSameAs(cause);
        for (int read = 0; read < 2; read++) {
            assertThatThrownBy(() -> tensor.read(0, 1)).isSameAs(cause);
        }
    }

    @Test
    void aVisitorThatComesTooLateKeepsOut() {
        giveUp();
        assertThatThrownBy(owners::await).isSameAs(cause);

        Collective late = visit(() -> {});

        assertThat(visits).isZero();
        assertThatThrownBy(late::await).hasMessageContaining("given up");
        tensor.read(0, 1).close();
    }

    @Test
    void aVisitorThatDiesInsideLeavesTheTensorUsable() {
        visit(() -> loseVisitor(false));

        assertThat(visits).isEqualTo(1);
        tensor.write(0, 1).close();
    }

    @Test
    void aVisitorThatFreezesInsideMakesTheTensorMove() {
        MemorySegment reachable = tensor.memory();
        visit(() -> loseVisitor(true));
        assertOutOfReach(reachable);
    }

    private void assertOutOfReach(MemorySegment reachable) {
        assertThatThrownBy(() -> tensor.read(0, 1)).isSameAs(owners.error);
        tensor.fill(0, 1024, 7);
        reachable.fill((byte) 9);
        assertThat(tensor.export(false).toArray(ValueLayout.JAVA_BYTE)).containsOnly(7);
    }

    @Test
    void soDoesOneThatIsStillInsideWhenTheOwnerHasClosed() {
        MemorySegment reachable = tensor.memory();
        visit(() -> {
            Closing closing = Closing.begin(owner, "closed its world");
            settle(owner);
            assertThat(closing.hasEnded()).isTrue();
        });

        assertOutOfReach(reachable);
    }

    private void loseVisitor(boolean mayStillRun) {
        giveUp();
        owner.lock();
        owner.peers[1].end("is lost", mayStillRun, null);
        owner.unlock();
        settle(owner);
        assertThat(owners.hasEnded()).isTrue();
    }

    private void giveUp() {
        owner.lock();
        owners.withdraw(cause);
        owner.unlock();
        settle(owner);
    }

    /** The engine would take a failed assertion for its own fault, so that is thrown again outside it. */
    private Collective visit(Runnable inside) {
        Collective collective = new Visit(visitor, Region.allocate(Datatype.INT8, tensor.shape()), () -> {
                    visits++;
                    inside.run();
                })
                .begin();
        settle(visitor);
        if (visitor.abortCause instanceof AssertionError failed) {
            throw failed;
        }
        return collective;
    }

    private static void settle(Engine engine) {
        for (int i = 0; i < 10; i++) {
            engine.poll();
        }
    }

    /** Trades window addresses, visits once, and waits for the other rank to have done so. */
    private static final class Visit extends Collective {
        private final Runnable inside;
        private Window window;
        private Notes addresses;

        Visit(Engine engine, Region tensor, Runnable inside) {
            super(engine.world(), Operands.inPlace(tensor), false);
            this.inside = inside;
        }

        @Override
        protected boolean nextRound() {
            if (window == null) {
                window = openOutput(1024);
                addresses = rounds.exchangeNotes(0, window.address(), MemorySegment.NULL);
                return true;
            }
            window.locate(1 - rank(), addresses.value(1 - rank()));
            window.visit(_ -> inside.run());
            rounds.exchangeNotes(0, 0, MemorySegment.NULL);
            return false;
        }

        @Override
        protected String kind() {
            return "visit";
        }

        @Override
        protected String arguments() {
            return "";
        }
    }
}
