package io.rankwire;

import io.rankwire.internal.config.Setting;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.StringJoiner;

/**
 * How a rank joins its world. Immutable. Whatever is not set here comes from the environment variable named beside it,
 * and otherwise has its default.
 */
public final class Options {
    final Map<Setting, String> values;

    private Options(Map<Setting, String> values) {
        this.values = new EnumMap<>(values);
    }

    /** Returns a builder with nothing set. */
    public static Builder builder() {
        return new Builder();
    }

    /** Lists what is set, without the token's value. */
    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(", ", "Options[", "]");
        values.forEach((setting, value) -> text.add(setting.option() + "=" + (setting == Setting.TOKEN ? "…" : value)));
        return text.toString();
    }

    /** Collects options. Each method throws {@link IllegalArgumentException} for a malformed value. */
    public static final class Builder {
        private final Map<Setting, String> values = new EnumMap<>(Setting.class);

        private Builder() {}

        /**
         * Sets where the ranks meet ({@code RANKWIRE_INIT_METHOD}): {@code tcp://host:port} of rank 0,
         * {@code file:///path} that all of them can reach, or the default {@code env://}, which reads
         * {@code MASTER_ADDR} and {@code MASTER_PORT}.
         */
        public Builder initMethod(String initMethod) {
            return set(Setting.INIT_METHOD, initMethod);
        }

        /** Sets this rank's number in the world ({@code RANK}). */
        public Builder rank(int rank) {
            return set(Setting.RANK, rank);
        }

        /** Sets the number of ranks in the world ({@code WORLD_SIZE}). */
        public Builder worldSize(int worldSize) {
            return set(Setting.WORLD_SIZE, worldSize);
        }

        /** Sets the backend ({@code RANKWIRE_BACKEND}). The default is {@code rankwire}. */
        public Builder backend(String backend) {
            return set(Setting.BACKEND, backend);
        }

        /**
         * Sets how bytes travel ({@code RANKWIRE_TRANSPORT}): {@code shm}, {@code tcp}, or the default {@code auto},
         * which is shared memory between ranks that can share it and TCP between the others.
         */
        public Builder transport(String transport) {
            return set(Setting.TRANSPORT, transport);
        }

        /** Sets the longest that start-up or any wait may take ({@code RANKWIRE_TIMEOUT}). The default is 10 minutes. */
        public Builder timeout(Duration timeout) {
            return set(Setting.TIMEOUT, timeout);
        }

        /**
         * Sets how long a peer may be silent before it counts as lost ({@code RANKWIRE_HEARTBEAT_TIMEOUT}). The default
         * is 60 seconds. Keep it above the longest pause of the garbage collector.
         */
        public Builder heartbeatTimeout(Duration heartbeatTimeout) {
            return set(Setting.HEARTBEAT_TIMEOUT, heartbeatTimeout);
        }

        /** Sets what a deadlock does ({@code RANKWIRE_DEADLOCK_DETECTION}). The default is to throw. */
        public Builder deadlockDetection(DeadlockDetection deadlockDetection) {
            return set(Setting.DEADLOCK_DETECTION, deadlockDetection);
        }

        /**
         * Sets whether this rank runs inside a framework or a server, whose process is not the program's own
         * ({@code RANKWIRE_EMBEDDED}). If so, an exit that loses a message reports that, but leaves the exit code alone.
         */
        public Builder embedded(boolean embedded) {
            return set(Setting.EMBEDDED, embedded);
        }

        /**
         * Sets how many bytes this rank holds for messages that it has not asked for yet
         * ({@code RANKWIRE_UNMATCHED_BUDGET}). The default is 256 MiB, or an eighth of a container's memory limit if that is
         * less, and a message counts as at least 256 bytes. A send
         * that does not fit waits for its receive.
         */
        public Builder unmatchedBudget(long bytes) {
            return set(Setting.UNMATCHED_BUDGET, bytes);
        }

        /**
         * Sets the interface, by name or address, on which peers reach this rank ({@code RANKWIRE_NETWORK_INTERFACE}).
         * The default is the one by which it reached the store.
         */
        public Builder networkInterface(String networkInterface) {
            return set(Setting.NETWORK_INTERFACE, networkInterface);
        }

        /**
         * Sets a name for the job ({@code RANKWIRE_JOB_ID}). Only ranks with the same one form a world. The default is
         * the identity that the launcher gives its job, if there is a launcher.
         */
        public Builder jobId(String jobId) {
            return set(Setting.JOB_ID, jobId);
        }

        /**
         * Sets the secret that every rank of the job must prove it knows ({@code RANKWIRE_TOKEN}). Spaces and line ends
         * around it do not count. The default is the one in {@code ~/.rankwire/token}, which is made on first use.
         */
        public Builder token(String token) {
            return set(Setting.TOKEN, token);
        }

        /**
         * Sets whether everybody who can reach the network between the hosts is trusted
         * ({@code RANKWIRE_TRUSTED_NETWORK}). If so, traffic between hosts is not encrypted, and the protocols of Gloo,
         * NCCL and PyTorch's store, which have no secret, may be used beyond loopback. The default is false.
         */
        public Builder trustedNetwork(boolean trustedNetwork) {
            return set(Setting.TRUSTED_NETWORK, trustedNetwork);
        }

        /** Returns the options set so far. */
        public Options build() {
            return new Options(values);
        }

        private Builder set(Setting setting, Object value) {
            String text = Arguments.present(value, setting.option()).toString();
            setting.parse(text, setting.option());
            values.put(setting, text);
            return this;
        }
    }
}
