package io.rankwire.cli.bench;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.Tensor;
import java.util.ArrayList;
import java.util.List;

/** One rank's tensors for a case, and what they must hold after a step. They are zeros while the case is timed. */
final class CaseTensors implements AutoCloseable {
    private record Expectation(Tensor tensor, Values values) {}

    private final Case subject;
    private final int rank;
    private final Device device;
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<Tensor> inputs = new ArrayList<>();
    private final List<Expectation> expectations = new ArrayList<>();

    CaseTensors(Case subject, int rank, Device device) {
        this.device = device;
        this.subject = subject;
        this.rank = rank;
    }

    /** Returns a tensor that holds {@code Values.of(rank)} when the checked step begins. */
    Tensor input(long count) {
        inputs.add(output(count));
        return inputs.getLast();
    }

    Tensor output(long count) {
        tensors.add(subject.memory().zeros(device, subject.dtype(), count));
        return tensors.getLast();
    }

    /** Returns the smallest message, which tells a sender that its data has arrived. It is never on a GPU. */
    Tensor receipt() {
        tensors.add(subject.memory().zeros(Device.CPU, DType.FLOAT32, 1));
        return tensors.getLast();
    }

    Tensor expect(Tensor tensor, Values values) {
        expectations.add(new Expectation(tensor, values));
        return tensor;
    }

    /** Runs one more step, on values that show where each element came from, and throws if a result is wrong. */
    void check(Runnable step) {
        inputs.forEach(Values.of(rank)::fill);
        step.run();
        for (Expectation expectation : expectations) {
            expectation.values.differenceTo(expectation.tensor).ifPresent(difference -> {
                throw new IllegalStateException(
                        "rank " + rank + ": " + subject + " gave a wrong result: " + difference);
            });
        }
    }

    @Override
    public void close() {
        tensors.forEach(Tensor::close);
    }
}
