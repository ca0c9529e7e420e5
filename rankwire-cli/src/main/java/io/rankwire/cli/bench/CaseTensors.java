package io.rankwire.cli.bench;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.Tensor;
import java.util.ArrayList;
import java.util.List;

/** One rank's tensors for a case, and what they must hold after a step. While the case is timed they are zeros, apart from the words that {@link #writeInputs} sets. */
final class CaseTensors implements AutoCloseable {
    private record Expectation(Tensor tensor, Values values) {}

    private final Case subject;
    private final int rank;
    private final Device device;
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<Tensor> inputs = new ArrayList<>();
    private final List<Expectation> expectations = new ArrayList<>();

    private final List<CacheLines> written = new ArrayList<>();
    private final List<CacheLines> read = new ArrayList<>();
    private final boolean fresh;

    @SuppressWarnings("UnusedVariable") // It keeps the reads from being dropped.
    private int digest;

    /** If they are fresh, each step writes its inputs and reads its outputs. */
    CaseTensors(Case subject, int rank, Device device, boolean fresh) {
        this.fresh = fresh;
        this.device = device;
        this.subject = subject;
        this.rank = rank;
    }

    /** Returns a tensor that holds {@code Values.of(rank)} when the checked step begins. */
    Tensor input(long count) {
        Tensor tensor = zeros(count);
        inputs.add(tensor);
        return touched(tensor, written);
    }

    Tensor output(long count) {
        return touched(zeros(count), read);
    }

    /** Returns an input that the result replaces. */
    Tensor inPlace(long count) {
        return touched(input(count), read);
    }

    private Tensor zeros(long count) {
        tensors.add(subject.memory().zeros(device, subject.dtype(), count));
        return tensors.getLast();
    }

    private Tensor touched(Tensor tensor, List<CacheLines> lines) {
        if (fresh) {
            lines.add(CacheLines.of(tensor));
        }
        return tensor;
    }

    void writeInputs() {
        for (int i = 0; i < written.size(); i++) {
            written.get(i).write();
        }
    }

    void readOutputs() {
        for (int i = 0; i < read.size(); i++) {
            digest |= read.get(i).read();
        }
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
        written.clear();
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
