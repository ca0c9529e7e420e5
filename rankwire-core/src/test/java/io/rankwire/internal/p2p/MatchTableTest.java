package io.rankwire.internal.p2p;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MatchTableTest {
    private record Key(long context, int source, int tag) {}

    private record Filed(Key key, MatchTable.Entry<Integer> entry) {}

    /** Few tags make long queues; many make the buckets collide and the table grow. */
    @ParameterizedTest
    @ValueSource(ints = {1, 4, 60, 2000})
    void behavesLikeAListSearchedFromTheFront(int tags) {
        SplittableRandom random = new SplittableRandom(tags);
        MatchTable<Integer> table = new MatchTable<>();
        List<Filed> model = new ArrayList<>();
        for (int step = 0; step < 6_000 || !model.isEmpty(); step++) {
            int source = random.nextInt(4) == 0 ? Receive.ANY : random.nextInt(2);
            Key key = new Key(random.nextInt(2), source, random.nextInt(8) == 0 ? Receive.ANY : random.nextInt(tags));
            if (model.isEmpty() || random.nextInt(100) < (step < 6_000 ? 65 : 20)) {
                model.add(new Filed(key, table.add(key.context, key.source, key.tag, step)));
            } else {
                Filed removed = model.remove(random.nextInt(random.nextBoolean() ? model.size() : 1));
                table.remove(removed.entry);
                key = removed.key;
            }
            assertThat(table.oldest(key.context, key.source, key.tag)).isEqualTo(oldest(model, key));
            assertThat(table.isEmpty()).isEqualTo(model.isEmpty());
            if (step % 200 == 0) {
                List<Integer> all = new ArrayList<>();
                table.forEach(all::add);
                all.sort(null);
                assertThat(all)
                        .isEqualTo(model.stream().map(filed -> filed.entry.item).toList());
            }
        }
    }

    private static Integer oldest(List<Filed> model, Key key) {
        return model.stream()
                .filter(filed -> filed.key.equals(key))
                .map(filed -> filed.entry.item)
                .findFirst()
                .orElse(null);
    }
}
