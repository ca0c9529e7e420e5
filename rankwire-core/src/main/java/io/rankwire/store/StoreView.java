package io.rankwire.store;

import io.rankwire.MismatchException;
import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.StoreClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The {@link Store}: delegates each call, and turns its failure into an exception of the API. */
sealed class StoreView implements Store permits TcpStore {
    private final StoreClient client;

    StoreView(StoreClient client) {
        this.client = client;
    }

    static <T> T call(Supplier<T> call) {
        try {
            return call.get();
        } catch (Failure.Timeout e) {
            throw new WaitTimeoutException(e.getMessage());
        } catch (Failure.Interrupted e) {
            throw new WaitInterruptedException(e.getMessage());
        } catch (Failure.Mismatch e) {
            throw new MismatchException(e.getMessage());
        } catch (Failure e) {
            throw new RankwireException(e.getMessage(), e.getCause());
        }
    }

    static void run(Runnable action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    @Override
    public Duration timeout() {
        return client.timeout();
    }

    @Override
    public void set(String key, byte[] value) {
        run(() -> client.set(key, value));
    }

    @Override
    public void multiSet(Map<String, byte[]> entries) {
        run(() -> client.multiSet(entries));
    }

    @Override
    public byte[] get(String key, Duration limit) {
        return call(() -> client.get(key, limit));
    }

    @Override
    public Optional<byte[]> tryGet(String key) {
        return call(() -> client.tryGet(key));
    }

    @Override
    public List<byte[]> multiGet(List<String> keys) {
        return call(() -> client.multiGet(keys));
    }

    @Override
    public long add(String key, long delta) {
        return call(() -> client.add(key, delta));
    }

    @Override
    public void append(String key, byte[] suffix) {
        run(() -> client.append(key, suffix));
    }

    @Override
    public byte[] compareSet(String key, byte[] expected, byte[] desired) {
        return call(() -> client.compareSet(key, expected, desired));
    }

    @Override
    public boolean delete(String key) {
        return call(() -> client.delete(key));
    }

    @Override
    public boolean check(List<String> keys) {
        return call(() -> client.check(keys));
    }

    @Override
    public void await(List<String> keys, Duration limit) {
        run(() -> client.await(keys, limit));
    }

    @Override
    public List<String> keys() {
        return call(client::keys);
    }

    @Override
    public void close() {
        run(client::close);
    }

    @Override
    public Store prefixed(String prefix) {
        return new StoreView(client.prefixed(prefix));
    }

    @Override
    public String toString() {
        return client.toString();
    }
}
