package io.rankwire.djl;

import static io.rankwire.djl.PrivateFields.get;
import static io.rankwire.djl.PrivateFields.named;
import static java.util.Objects.requireNonNull;

import ai.djl.Device;
import ai.djl.nn.Parameter;
import ai.djl.training.LocalParameterServer;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import java.lang.reflect.Field;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The parameters that {@link Trainer#step} updates, and their order.
 *
 * <p>DJL keeps them in a hash map under ids made from the clock, so each process has its own order. That order matters: an
 * optimizer's step number is the highest count of updates that it has seen so far, and a parameter that was frozen has a low
 * count. It gets the last step's learning rate if it comes before all the others, and this step's if not.
 */
final class TrainerParameters {
    final StepCounter counter;

    private final ParameterStore store;
    private final Device device;
    private final Field updated = named(ParameterStore.class, "parameterMap");

    TrainerParameters(Trainer trainer) {
        Field slot = named(Trainer.class, "parameterStore");
        ParameterStore present = (ParameterStore) requireNonNull(get(slot, trainer));
        this.store = present instanceof StepCounter earlier ? earlier.store : present;
        this.counter = present instanceof StepCounter earlier
                ? earlier
                : new StepCounter(
                        store, optimizer().map(OptimizerState::stepsOf).orElse(0));
        PrivateFields.set(slot, trainer, counter);
        this.device = trainer.getDevices()[0];
    }

    /** Has every step update these first and in this order, even those that no forward pass has used on this rank. */
    void updateInOrder(Collection<Parameter> parameters) {
        Map<Object, Object> ordered = new LinkedHashMap<>();
        for (Parameter parameter : parameters) {
            store.getValue(parameter, device, true);
            ordered.put(parameter.getId(), requireNonNull(entries().get(parameter.getId())));
        }
        ordered.putAll(entries());
        PrivateFields.set(updated, store, Collections.synchronizedMap(ordered));
    }

    /** Returns how many parameters the trainer trains besides the given ones, which it must have. Frozen ones do not count. */
    long countTrainedBeyond(Set<Parameter> known) {
        if (entries().size() == known.size()) {
            return 0;
        }
        return List.copyOf(entries().values()).stream()
                .map(entry -> (Parameter) requireNonNull(get(named(entry.getClass(), "parameter"), entry)))
                .filter(parameter -> parameter.requiresGradient() && !known.contains(parameter))
                .count();
    }

    /** Returns whether the trainer works on the array that the parameter has now. */
    @SuppressWarnings("ReferenceEquality") // Arrays are equal if their elements are.
    boolean usesArrayOf(Parameter parameter) {
        return store.getValue(parameter, device, true) == parameter.getArray();
    }

    /** Returns nothing if the engine has a parameter server of its own. */
    Optional<Optimizer> optimizer() {
        return get(named(ParameterStore.class, "parameterServer"), store) instanceof LocalParameterServer server
                ? Optional.ofNullable((Optimizer) get(named(LocalParameterServer.class, "optimizer"), server))
                : Optional.empty();
    }

    private Map<?, ?> entries() {
        return (Map<?, ?>) requireNonNull(get(updated, store));
    }
}
