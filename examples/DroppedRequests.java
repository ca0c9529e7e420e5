import io.rankwire.*;

/**
 * Reading a tensor waits for its receive, so a request that nobody keeps does no harm. Start the two ranks by hand, in
 * either order, with a JDK 25 on the PATH. Add {@code --device cuda} for tensors on a GPU.
 *
 * <pre>
 * java -cp "$(./rankwire classpath)" examples/DroppedRequests.java tcp://127.0.0.1:29500 0
 * java -cp "$(./rankwire classpath)" examples/DroppedRequests.java tcp://127.0.0.1:29500 1
 * </pre>
 */
public class DroppedRequests {
    public static void main(String[] args) {
        Options options = Options.builder()
                .initMethod(args[0])
                .rank(Integer.parseInt(args[1]))
                .worldSize(2)
                .build();
        try (ProcessGroup world = Rankwire.init(options)) {
            Device device = Device.of(args.length > 2 ? args[args.length - 1] : "cpu", world);
            if (world.rank() == 1) {
                world.isend(Tensor.full(device, DType.FLOAT32, 1, 2, 2), 0, 0);
                world.isend(Tensor.full(device, DType.FLOAT32, 4, 2, 2), 0, 1);
            } else {
                Tensor ones = Tensor.zeros(device, DType.FLOAT32, 2, 2);
                Tensor fours = Tensor.zeros(device, DType.FLOAT32, 2, 2);
                world.irecv(ones, 1, 0);
                world.irecv(fours, 1, 1);
                System.out.println(ones.contentToString());
                System.out.println(fours.contentToString());
            }
        }
    }
}
