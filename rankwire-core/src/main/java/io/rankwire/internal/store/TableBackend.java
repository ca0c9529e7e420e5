package io.rankwire.internal.store;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A backend that works on a table in this JVM. Subclasses say how to get at the table and how to wait for it. */
public abstract class TableBackend implements StoreBackend {
    protected TableBackend() {}

    /** Runs a step that changes nothing on the current table. */
    protected abstract <T extends @Nullable Object> T read(Function<Table, T> step);

    /** Runs a step on the current table, atomically. */
    protected abstract <T extends @Nullable Object> T write(Function<Table, T> step);

    /** Tests the table until the condition holds, or the deadline has passed. */
    protected abstract boolean awaitUntil(Predicate<Table> condition, Deadline deadline);

    @Override
    public void set(Map<Key, byte[]> entries) {
        write(table -> {
            for (Map.Entry<Key, byte[]> entry : entries.entrySet()) {
                table.set(entry.getKey(), entry.getValue().clone());
            }
            return true;
        });
    }

    @Override
    public byte @Nullable [] tryGet(Key key) {
        byte[] value = this.<byte @Nullable []>read(table -> table.get(key));
        return value == null ? null : value.clone();
    }

    @Override
    public @Nullable List<byte[]> get(List<Key> keys, Deadline deadline) {
        List<byte[]> values = new ArrayList<>();
        if (!awaitUntil(table -> collect(table, keys, values), deadline)) {
            return null;
        }
        values.replaceAll(byte[]::clone);
        return values;
    }

    private static boolean collect(Table table, List<Key> keys, List<byte[]> values) {
        values.clear();
        for (Key key : keys) {
            byte[] value = table.get(key);
            if (value == null) {
                return false;
            }
            values.add(value);
        }
        return true;
    }

    @Override
    public boolean await(List<Key> keys, Deadline deadline) {
        return awaitUntil(table -> table.containsAll(keys), deadline);
    }

    @Override
    public boolean check(List<Key> keys) {
        return read(table -> table.containsAll(keys));
    }

    @Override
    public long add(Key key, long delta) {
        return write(table -> table.add(key, delta));
    }

    @Override
    public void append(Key key, byte[] suffix) {
        write(table -> {
            table.append(key, suffix);
            return true;
        });
    }

    @Override
    public byte[] compareSet(Key key, byte[] expected, byte[] desired) {
        byte[] value = write(table -> table.compareSet(key, expected, desired.clone()));
        return value.clone();
    }

    @Override
    public boolean delete(Key key) {
        return write(table -> table.delete(key));
    }

    @Override
    public List<Key> keys() {
        return read(Table::keys);
    }
}
