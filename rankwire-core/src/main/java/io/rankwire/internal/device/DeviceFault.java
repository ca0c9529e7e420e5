package io.rankwire.internal.device;

import io.rankwire.internal.error.Failure;

/** An error of the CUDA driver or of NCCL. */
public final class DeviceFault extends Failure {
    private static final long serialVersionUID = 1L;

    /** Whether the same call would only fail again. */
    public final boolean permanent;

    public DeviceFault(String message) {
        this(message, false);
    }

    public DeviceFault(String message, boolean permanent) {
        super(message);
        this.permanent = permanent;
    }
}
