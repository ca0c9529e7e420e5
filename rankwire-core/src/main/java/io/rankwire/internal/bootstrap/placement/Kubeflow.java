package io.rankwire.internal.bootstrap.placement;

import io.rankwire.internal.config.Variables;

/** Some versions of Kubeflow give the pod {@code JOB-master-0} the address {@code localhost}, and the workers its name. */
public final class Kubeflow {
    private Kubeflow() {}

    /** Returns the address that the workers have. At {@code localhost}, the master would listen on loopback alone. */
    public static String masterAddress(String given, Variables variables) {
        String pod = variables.text("HOSTNAME");
        return given.equals("localhost") && pod != null && pod.endsWith("-master-0") ? pod : given;
    }
}
