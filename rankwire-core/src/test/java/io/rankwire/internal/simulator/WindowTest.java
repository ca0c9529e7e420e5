package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.InlineRound;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Signature;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.ProgressEngine;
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
    private final Driver owner = engine(0, cables.get(1).near(), cables.get(0).near());
    private final Driver visitor = engine(1, cables.get(0).far(), cables.get(2).near());
    private final Region tensor = Region.allocate(Datatype.INT8, new long[] {1024});
    private final Collective owners = new Visit(owner, tensor, () -> {}).begin();
    private int visits;
    private long nowNanos;

    private Driver engine(int rank, Endpoint... links) {
        return new Driver(rank, Driver.NO_BUDGET, () -> nowNanos, links);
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
        assertThat(owners.error()).isSameAs(cause);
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
        assertThatThrownBy(() -> tensor.read(0, 1)).isSameAs(owners.error());
        tensor.fill(0, 1024, 7);
        reachable.fill((byte) 9);
        assertThat(tensor.export(false).toArray(ValueLayout.JAVA_BYTE)).containsOnly(7);
    }

    @Test
    void soDoesOneThatIsStillInsideWhenTheOwnerHasClosed() {
        MemorySegment reachable = tensor.memory();
        visit(() -> {
            Completion closing = owner.beginClosing();
            settle(owner);
            assertThat(closing.hasEnded()).isTrue();
        });

        assertOutOfReach(reachable);
    }

    private void loseVisitor(boolean mayStillRun) {
        giveUp();
        owner.lose(1, mayStillRun);
        settle(owner);
        assertThat(owners.hasEnded()).isTrue();
    }

    private void giveUp() {
        owner.withdraw(owners, cause);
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
        if (visitor.abortCause() instanceof AssertionError failed) {
            throw failed;
        }
        return collective;
    }

    private void settle(Driver engine) {
        for (int i = 0; i < 10; i++) {
            nowNanos += ProgressEngine.TICK_NANOS;
            engine.advance();
        }
    }

    /** Trades window addresses, visits once, and waits for the other rank to have done so. */
    private static final class Visit extends Collective {
        private final Runnable inside;
        private Window window;
        private InlineRound addresses;

        Visit(Driver engine, Region tensor, Runnable inside) {
            super(engine.world(), Operands.inPlace(tensor), false);
            this.inside = inside;
        }

        @Override
        protected boolean nextRound() {
            if (window == null) {
                window = openOutput(1024);
                addresses = rounds.exchangeInline(0, window.address(), MemorySegment.NULL);
                return true;
            }
            window.locate(1 - rank(), addresses.value(1 - rank()));
            window.visit(_ -> inside.run());
            rounds.exchangeInline(0, 0, MemorySegment.NULL);
            return false;
        }

        @Override
        protected Signature signature() {
            return () -> "visit";
        }
    }
}
