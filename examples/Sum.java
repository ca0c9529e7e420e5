import io.rankwire.*;

/**
 * The smallest job: each rank holds its own number, and all end up with the sum.
 *
 * <pre>./rankwire run -n 3 examples/Sum.java</pre>
 */
void main() {
    try (ProcessGroup world = Rankwire.init()) {
        Tensor t = Tensor.full(DType.FLOAT32, world.rank(), 4);   // four copies of this rank's number
        world.allReduce(t, ReduceOp.SUM);
        IO.println(t.contentToString());                          // four times 3.0, on every rank
    }
}
