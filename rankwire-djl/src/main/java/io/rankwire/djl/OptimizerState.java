package io.rankwire.djl;

import static io.rankwire.djl.PrivateFields.get;
import static io.rankwire.djl.PrivateFields.named;
import static java.util.Objects.requireNonNull;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.nn.Parameter;
import ai.djl.training.optimizer.Optimizer;
import io.rankwire.ProcessGroup;
import io.rankwire.Tensor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What an optimizer remembers between steps: its counts of updates, and the tables of arrays that
 * {@code Optimizer.withDefaultState} fills, such as momentum. Both are kept by parameter id, which differs between ranks, so
 * they travel in the order of the parameters.
 */
final class OptimizerState {
    private static final String TABLE =
            "java.util.Map<java.lang.String, java.util.Map<ai.djl.Device, ai.djl.ndarray.NDArray>>";
    private static final String HIGHEST_COUNT = "numUpdate";
    private static final int NEVER_UPDATED = Integer.MIN_VALUE;

    private final Optimizer optimizer;
    private final List<Parameter> parameters;
    private final Map<String, Integer> counts;
    private final List<Map<String, Map<Device, NDArray>>> tables = new ArrayList<>();

    @SuppressWarnings("unchecked")
    OptimizerState(Optimizer optimizer, List<Parameter> parameters) {
        this.optimizer = optimizer;
        this.parameters = parameters;
        this.counts = (Map<String, Integer>) requireNonNull(get(named(Optimizer.class, "updateCounts"), optimizer));
        for (Field field : PrivateFields.all(optimizer.getClass())) {
            if (field.getGenericType().getTypeName().equals(TABLE)
                    && get(field, optimizer) instanceof Map<?, ?> table) {
                tables.add((Map<String, Map<Device, NDArray>>) table);
            }
        }
    }

    /** Returns the steps of an optimizer that nobody has counted, as far as it knows, or those that it was told to begin at. */
    static int stepsOf(Optimizer optimizer) {
        return Math.max(count(optimizer, HIGHEST_COUNT), count(optimizer, "beginNumUpdate"));
    }

    private static int count(Optimizer optimizer, String field) {
        return (Integer) requireNonNull(get(named(Optimizer.class, field), optimizer));
    }

    /**
     * A collective among optimizers of one class, which gives all the root's state. Nothing changes unless all has arrived,
     * and a last action has succeeded.
     */
    void broadcast(ProcessGroup group, int root, NDManager manager, Runnable beforeChange) {
        try (var _ = new NDScope()) {
            int[] newCounts = broadcastCounts(group, root);
            List<Map<Parameter, NDArray>> newTables = tables.stream()
                    .map(table -> broadcastTable(group, root, table, manager))
                    .toList();
            beforeChange.run();
            replaceCounts(newCounts);
            for (int i = 0; i < tables.size(); i++) {
                replace(tables.get(i), newTables.get(i));
            }
        }
    }

    /** Returns each parameter's count, and then the highest. */
    private int[] broadcastCounts(ProcessGroup group, int root) {
        int[] all = new int[parameters.size() + 1];
        for (int i = 0; i < parameters.size(); i++) {
            all[i] = counts.getOrDefault(parameters.get(i).getId(), NEVER_UPDATED);
        }
        all[parameters.size()] = count(optimizer, HIGHEST_COUNT);
        group.broadcast(Tensor.wrap(all), root);
        return all;
    }

    private void replaceCounts(int[] all) {
        for (int i = 0; i < parameters.size(); i++) {
            if (all[i] == NEVER_UPDATED) {
                counts.remove(parameters.get(i).getId());
            } else {
                counts.put(parameters.get(i).getId(), all[i]);
            }
        }
        PrivateFields.set(named(Optimizer.class, HIGHEST_COUNT), optimizer, all[parameters.size()]);
    }

    private Map<Parameter, NDArray> broadcastTable(
            ProcessGroup group, int root, Map<String, Map<Device, NDArray>> table, NDManager manager) {
        int[] present = parameters.stream()
                .mapToInt(parameter -> entry(table, parameter) == null ? 0 : 1)
                .toArray();
        group.broadcast(Tensor.wrap(present), root);
        Map<Parameter, NDArray> received = new HashMap<>();
        for (int i = 0; i < present.length; i++) {
            if (present[i] == 1) {
                Parameter parameter = parameters.get(i);
                byte[] own = group.rank() == root
                        ? requireNonNull(entry(table, parameter)).encode()
                        : null;
                received.put(parameter, manager.decode(group.broadcastBytes(own, root)));
            }
        }
        return received;
    }

    private static @Nullable NDArray entry(Map<String, Map<Device, NDArray>> table, Parameter parameter) {
        return table.getOrDefault(parameter.getId(), Map.of())
                .get(parameter.getArray().getDevice());
    }

    private void replace(Map<String, Map<Device, NDArray>> table, Map<Parameter, NDArray> received) {
        for (Parameter parameter : parameters) {
            Map<Device, NDArray> old = table.remove(parameter.getId());
            if (old != null) {
                old.values().forEach(NDArray::close);
            }
        }
        received.forEach((parameter, decoded) -> {
            Device device = parameter.getArray().getDevice();
            NDArray array = decoded.toDevice(device, false);
            // As DJL does, since an optimizer may outlive the trainer.
            array.detach();
            NDScope.unregister(array);
            table.put(parameter.getId(), new ConcurrentHashMap<>(Map.of(device, array)));
        });
    }
}
