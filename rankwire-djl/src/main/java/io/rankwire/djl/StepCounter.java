package io.rankwire.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterServer;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;

/**
 * Stands in for a trainer's store, and counts its calls of {@link Trainer#step}. An optimizer knows only the highest count of
 * any one parameter, which falls behind once each has been frozen for some time.
 */
final class StepCounter extends ParameterStore {
    final ParameterStore store;
    int steps;

    StepCounter(ParameterStore store, int steps) {
        super(store.getManager(), false);
        this.store = store;
        this.steps = steps;
    }

    @Override
    public void updateAllParameters() {
        store.updateAllParameters();
        steps++;
    }

    @Override
    public void setParameterServer(ParameterServer server, Device[] devices) {
        store.setParameterServer(server, devices);
    }

    @Override
    public NDArray getValue(Parameter parameter, Device device, boolean training) {
        return store.getValue(parameter, device, training);
    }

    @Override
    public void sync() {
        store.sync();
    }
}
