package io.rankwire.cli.launch.job;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where the launchers of a job meet: the store on node 0.
 *
 * @param port 0 for a free one
 * @param runId the name that the user gave the job
 * @param timeout how long a launcher waits for the others
 * @param isHost whether this launcher is to be node 0, if the user has said so and given no node ranks
 */
public record Endpoint(
        String host,
        int port,
        @Nullable String runId,
        Duration timeout,
        @Nullable Boolean isHost) {
    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
