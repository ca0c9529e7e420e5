import io.rankwire.*;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceProvider;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Times transfers of 108 MiB between two ranks, and the driver's plain copies. transfers.py takes the same steps. */
public class Transfers {
    static final long COUNT = 3 * 3072 * 3072;
    static final int WARM_UP = 20;
    static final int TIMED = 31;

    static ProcessGroup world;

    public static void main(String[] args) {
        try (ProcessGroup joined = Rankwire.init()) {
            world = joined;
            Device gpu = Device.cuda(world);
            send("gpu-to-gpu", gpu, gpu);
            if (System.getenv("RANKWIRE_BACKEND").equals("nccl")) {
                Tensor zeros = Tensor.zeros(gpu, DType.FLOAT32, COUNT);
                time("all-reduce", () -> world.allReduce(zeros, ReduceOp.SUM));
            } else {
                send("gpu-to-host", gpu, Device.CPU);
                send("host-to-gpu", Device.CPU, gpu);
                plainCopies(gpu);
            }
        }
    }

    static void send(String name, Device from, Device to) {
        boolean sender = world.rank() == 0;
        try (Tensor tensor = Tensor.full(sender ? from : to, DType.FLOAT32, sender ? 7 : 0, COUNT)) {
            time(name, sender ? () -> world.send(tensor, 1) : () -> world.recv(tensor, 0));
            if (tensor.getDouble(0) != 7 || tensor.getDouble(COUNT - 1) != 7) {
                throw new IllegalStateException(name + " delivered the wrong values");
            }
        }
    }

    /** Rank 1 copies from the GPU of rank 0 to its own, as a receiver does, while rank 0 rests. */
    static void plainCopies(Device gpu) {
        var context = ((CudaGpu) DeviceProvider.find().open(gpu.index())).context;
        long bytes = COUNT * Float.BYTES;
        long stream = context.newStream();
        long there = context.get(Driver.ALLOCATE, bytes);
        var pinned = MemorySegment.ofAddress(context.get(Driver.ALLOCATE_PINNED, bytes, 0));
        try (Tensor source = Tensor.zeros(Device.cuda(0), DType.FLOAT32, COUNT)) {
            Object[][] copies = {
                {"device-copy", Driver.COPY, there, source.devicePointer()},
                {"pinned-download", Driver.DOWNLOAD, pinned, there},
                {"pinned-upload", Driver.UPLOAD, there, pinned}
            };
            for (Object[] copy : copies) {
                time((String) copy[0], () -> {
                    if (world.rank() == 1) {
                        context.call((Driver) copy[1], copy[2], copy[3], bytes, stream);
                        context.call(Driver.STREAM_SYNCHRONIZE, stream);
                    }
                });
            }
        }
    }

    /** Rank 1, the receiver, prints the median time in microseconds. */
    static void time(String name, Runnable step) {
        long[] nanos = new long[TIMED];
        for (int i = -WARM_UP; i < TIMED; i++) {
            world.barrier();
            long start = System.nanoTime();
            step.run();
            nanos[Math.max(0, i)] = System.nanoTime() - start;
        }
        Arrays.sort(nanos);
        if (world.rank() == 1) {
            System.out.println(name + " " + nanos[TIMED / 2] / 1e3);
        }
    }
}
