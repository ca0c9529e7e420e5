package io.rankwire.cli.launch.rendezvous;

import io.rankwire.RankwireException;
import io.rankwire.cli.launch.job.Endpoint;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.store.TcpStore;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What sets a job apart from strangers and from other jobs.
 *
 * @param token the store's and the ranks', or null if PyTorch may have to use the store; Java ranks then find their own
 * @param runId the user's, or else random for a job on one node; launchers on several cannot agree on one
 * @param jobName what the launchers of several nodes compare
 */
public record Credentials(@Nullable JobToken token, boolean trustedNetwork, String runId, String jobName) {
    public static Credentials of(Job job, Map<String, String> environment) {
        Topology topology = job.topology();
        boolean trusted = LaunchException.reading(new Settings(Map.of(), environment)::trustedNetwork);
        JobToken token = token(job, environment);
        if (token == null
                && !trusted
                && !Addresses.isLoopback(topology.endpoint().host())) {
            throw new LaunchException("a command may be PyTorch, which cannot present a token, so the store at "
                    + topology.endpoint().host() + " would be open to whoever reaches it; set"
                    + " RANKWIRE_TRUSTED_NETWORK=true on every node if you trust all of those"
                    + (job.usesGloo() ? "" : ", or the same RANKWIRE_TOKEN if no rank is PyTorch's"));
        }
        String runId = topology.endpoint().runId();
        return topology.nodes() == 1
                ? new Credentials(
                        token,
                        trusted,
                        runId != null ? runId : UUID.randomUUID().toString(),
                        "")
                : new Credentials(
                        token,
                        trusted,
                        runId != null ? runId : JobName.NO_RUN_ID,
                        JobName.ofLaunchers(topology.nodes(), runId, environment));
    }

    /** A token of the user's own, off the gloo backend, says that the commands are Rankwire's programs. */
    private static @Nullable JobToken token(Job job, Map<String, String> environment) {
        String given = JobToken.trim(environment.getOrDefault(Setting.TOKEN.variable(), ""));
        if (job.hasCommands() && (given.isEmpty() || job.usesGloo())) {
            return null;
        }
        if (!given.isEmpty()) {
            return JobToken.given(given, Setting.TOKEN.variable());
        }
        if (job.topology().nodes() == 1) {
            return JobToken.given(JobToken.random(), "its launcher");
        }
        return JobToken.ofUser(
                environment,
                () -> !Addresses.isLoopback(job.topology().endpoint().host()));
    }

    TcpStore.Builder store(Endpoint endpoint) {
        TcpStore.Builder builder = TcpStore.builder(endpoint.host(), endpoint.port())
                .timeout(endpoint.timeout())
                .trustedNetwork(trustedNetwork);
        return token == null ? builder : builder.token(token.secret());
    }

    /** Returns the message of a store's error, with the fix if the tokens differ. */
    String explain(RankwireException error) {
        return token == null ? String.valueOf(error.getMessage()) : token.explain(error);
    }

    /** Returns what to do about a launcher with another token. */
    String advice() {
        return token == null ? "give all nodes the same programs and variables" : token.advice();
    }

    public void passTo(Map<String, String> environment, int storePort) {
        environment.put("TORCHELASTIC_RUN_ID", runId);
        if (token != null) {
            environment.put(Setting.TOKEN.variable(), token.secret());
            environment.put(Settings.TOKEN_STORE_PORT, Integer.toString(storePort));
        }
    }
}
