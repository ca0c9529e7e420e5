import io.rankwire.*;
import java.time.Duration;

/**
 * An isend returns at once, however late its receiver is. The argument is the delay in seconds.
 * Add {@code --device cuda} for tensors on a GPU.
 *
 * <pre>./rankwire run -n 2 examples/LateReceiver.java 20</pre>
 */
public class LateReceiver {
    public static void main(String[] args) throws InterruptedException {
        Duration delay = Duration.ofSeconds(args.length % 2 == 1 ? Long.parseLong(args[0]) : 20);
        try (ProcessGroup world = Rankwire.init()) {
            Device device = Device.of(args.length > 1 ? args[args.length - 1] : "cpu", world);
            if (world.rank() == 0) {
                Tensor sevens = Tensor.full(device, DType.FLOAT32, 7, 16, 256, 128);
                long start = System.nanoTime();
                Request sent = world.isend(sevens, 1);
                System.out.println("isend returned after " + (System.nanoTime() - start) / 1_000_000 + " ms");
                sent.await();
            } else {
                Thread.sleep(delay);
                Tensor tensor = Tensor.zeros(device, DType.FLOAT32, 16, 256, 128);
                world.recv(tensor, 0);
                double last = tensor.getDouble(tensor.count() - 1);
                System.out.println("received " + last + " after " + delay.toSeconds() + " s");
            }
        }
    }
}
