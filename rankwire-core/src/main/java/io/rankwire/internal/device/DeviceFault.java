package io.rankwire.internal.device;

import io.rankwire.RankwireException;

/** An error of the CUDA driver or of NCCL. */
public final class DeviceFault extends RankwireException {
    private static final long serialVersionUID = 1L;

    public DeviceFault(String message) {
        super(message);
    }
}
