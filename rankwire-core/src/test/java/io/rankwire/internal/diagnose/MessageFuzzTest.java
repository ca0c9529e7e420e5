package io.rankwire.internal.diagnose;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** A message between investigators is either understood or refused as {@link Decoder.Malformed}. */
class MessageFuzzTest {
    private static final int SEEDS = Integer.getInteger("rankwire.fuzz.seeds", 1_000);

    @Test
    void aSnapshotSurvivesTheWireAndNoPartOfOneDoes() {
        for (int seed = 0; seed < SEEDS; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            Snapshot snapshot = new RandomMessages(random).snapshot(seed);
            byte[] bytes = SnapshotCodec.write(new Encoder(), snapshot).toBytes();
            assertThat(SnapshotCodec.read(new Decoder(bytes))).isEqualTo(snapshot);
            byte[] part = Arrays.copyOf(bytes, random.nextInt(bytes.length));
            assertThatThrownBy(() -> SnapshotCodec.read(new Decoder(part)), "seed %d", seed)
                    .isInstanceOf(Decoder.Malformed.class);
        }
    }

    @Test
    void aCountIsCheckedBeforeAnythingIsAllocated() {
        for (int count : new int[] {-1, Integer.MIN_VALUE, Integer.MAX_VALUE, 9}) {
            byte[] bytes = new Encoder().putInt(count).putLong(0).toBytes();
            assertThatThrownBy(() -> new Decoder(bytes).getBytes()).isInstanceOf(Decoder.Malformed.class);
            assertThatThrownBy(() -> new Decoder(bytes).getText()).isInstanceOf(Decoder.Malformed.class);
            assertThatThrownBy(() -> new Decoder(bytes).getList(() -> 0)).isInstanceOf(Decoder.Malformed.class);
        }
    }

    @Test
    void anInvestigatorWithstandsAnyMessage() {
        List<String> reports = new ArrayList<>();
        int refused = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            Rank host = new Rank(new RandomMessages(random), reports);
            Investigator investigator = new Investigator(host);
            for (int step = 0; step < 40; step++) {
                int peer = 1 + random.nextInt(2);
                try {
                    host.nowNanos += random.nextInt(150_000_000);
                    investigator.tick(host.nowNanos);
                    if (random.nextInt(20) == 0) {
                        investigator.survey(reports::add);
                    }
                    investigator.onMessage(peer, RandomMessages.next(random, peer));
                } catch (Decoder.Malformed e) {
                    refused++;
                } catch (RuntimeException e) {
                    throw new AssertionError("seed " + seed, e);
                }
            }
        }
        assertThat(refused).isBetween(SEEDS, 10 * SEEDS);
        assertThat(reports).anyMatch(report -> report.startsWith("Deadlock"));
        assertThat(reports).anyMatch(report -> report.startsWith("Possible deadlock"));
    }

    private static final class Rank implements Investigator.Host {
        long nowNanos;
        private final RandomMessages messages;
        private final List<String> reports;

        Rank(RandomMessages messages, List<String> reports) {
            this.messages = messages;
            this.reports = reports;
        }

        @Override
        public int rank() {
            return 0;
        }

        @Override
        public long nowNanos() {
            return nowNanos;
        }

        @Override
        public Collection<Integer> reachablePeers() {
            return List.of(1, 2);
        }

        @Override
        public void send(int peer, byte[] message) {
            assertThat(reachablePeers()).contains(peer);
        }

        @Override
        public Snapshot snapshot(boolean forVerdict) {
            return messages.snapshot(0);
        }

        @Override
        public long epoch() {
            return 0;
        }

        @Override
        public long quietNanos() {
            return nowNanos;
        }

        @Override
        public void convict(String report) {
            reports.add(report);
        }

        @Override
        public void warn(String report) {
            reports.add(report);
        }
    }
}
