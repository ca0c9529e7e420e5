package io.rankwire.internal.memory.allocation;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BlockCacheTest {
    private record Freed(String name, long capacity, boolean isReusable, boolean isEvictable)
            implements BlockCache.Entry {}

    private final BlockCache<Freed> cache = new BlockCache<>(10, 100);

    private Freed add(String name, long capacity, boolean reusable, boolean evictable) {
        Freed block = new Freed(name, capacity, reusable, evictable);
        cache.add(block);
        return block;
    }

    @Test
    void theLatestReusableBlockOfTheRightSizeIsTaken() {
        Freed older = add("older", 20, true, true);
        Freed newer = add("newer", 20, true, true);
        add("busy", 20, false, true);
        add("larger", 30, true, true);
        assertThat(cache.take(cache.capacityFor(11))).isEqualTo(newer);
        assertThat(cache.take(20)).isEqualTo(older);
        assertThat(cache.take(20)).isNull();
    }

    @Test
    void aBlockThatIsFreedAndTakenInTurnIsCountedOnce() {
        Freed block = add("only", 60, true, true);
        for (int turn = 0; turn < 3; turn++) {
            assertThat(cache.take(60)).isEqualTo(block);
            assertThat(cache.isEmpty()).isTrue();
            assertThat(cache.take(60)).isNull();
            cache.add(block);
        }
        assertThat(cache.evict(0)).isEqualTo(block);
        assertThat(cache.isEmpty()).isTrue();
    }

    @Test
    void aBlockOverTheLimitIsEvictedFirstAndThenTheOldestThatMayGo() {
        add("held", 40, true, false);
        Freed oldest = add("oldest", 40, true, true);
        add("newest", 40, true, true);
        Freed huge = add("huge", 110, true, true);
        assertThat(cache.evict(100)).isEqualTo(huge);
        assertThat(cache.isOverfull()).isTrue();
        assertThat(cache.evict(100)).isEqualTo(oldest);
        assertThat(cache.evict(100)).isNull();
        assertThat(cache.isOverfull()).isFalse();
    }
}
