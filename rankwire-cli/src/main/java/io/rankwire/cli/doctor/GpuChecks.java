package io.rankwire.cli.doctor;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.RankwireException;
import io.rankwire.Tensor;
import io.rankwire.internal.device.DeviceProvider;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;

/** Tries NVIDIA's libraries, through the code that ranks use. Only the first GPU is opened. */
final class GpuChecks {
    private static final int TRIAL_ELEMENTS = 1 << 18;

    private GpuChecks() {}

    static Finding cuda() {
        int count;
        try {
            count = DeviceProvider.find().count();
        } catch (Failure e) {
            return absent("CUDA", "tensors cannot be on a GPU", e);
        }
        try (Tensor tensor = Tensor.full(Device.cuda(0), DType.INT32, 7, TRIAL_ELEMENTS)) {
            if (tensor.getLong(TRIAL_ELEMENTS - 1) != 7) {
                throw new Failure("a tensor came back from cuda:0 with the wrong values");
            }
            String first = DeviceProvider.find().open(0).describe();
            return Finding.ok("CUDA", Words.count(count, "GPU") + "; cuda:0 is " + first);
        } catch (Failure | RankwireException e) {
            return Finding.limited(
                    "CUDA", String.valueOf(e.getMessage()), "Check the GPU's state and its memory with nvidia-smi.");
        }
    }

    static Finding nccl() {
        try {
            return Finding.ok("NCCL", DeviceProvider.find().ncclVersion());
        } catch (Failure e) {
            return absent("NCCL", "there is no nccl backend", e);
        }
    }

    private static Finding absent(String subject, String consequence, Failure cause) {
        return new Finding(Finding.Verdict.ABSENT, subject, consequence, "If you need it: " + cause.getMessage() + ".");
    }
}
