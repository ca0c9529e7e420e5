package io.rankwire.cli;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The flags of {@code rankwire run}, in the order of its help. */
@SuppressWarnings("ImmutableEnumChecker") // The lists are.
enum RunFlag {
    RANKS(Kind.PROGRAM, "-n N", "The number of ranks that run the program (default 1)."),
    JVM_OPTION(Kind.PROGRAM, "-J OPTION", "An option for the program's JVMs, as in -J-Xmx2g."),
    CLASS_PATH(
            Kind.PROGRAM, "-cp,-classpath,--class-path PATH", "The program's class path. The library is added to it."),

    NODES(Kind.LAYOUT, "--nnodes N", "The number of nodes, each with its own launcher."),
    NODE_RANK(Kind.LAYOUT, "--node-rank K", "Which node this is, from 0 (default 0)."),
    RANKS_PER_NODE(Kind.LAYOUT, "--nproc-per-node N", "The number of ranks on each node, or cpu, gpu or auto."),
    MASTER_ADDR(Kind.LAYOUT, "--master-addr HOST", "The address of node 0 (on one node, default 127.0.0.1)."),
    MASTER_PORT(
            Kind.LAYOUT, "--master-port P", "The store's port (default: a free one on one node, 29500 on several)."),
    RDZV_ENDPOINT(
            Kind.LAYOUT, "--rdzv-endpoint HOST:PORT", "Replaces the two above. The nodes then need no --node-rank."),
    RDZV_BACKEND(Kind.LAYOUT, "--rdzv-backend B", "static (default), or c10d, which ignores --node-rank."),
    RDZV_ID(Kind.LAYOUT, "--rdzv-id ID", "The job's name."),
    RDZV_CONF(
            Kind.LAYOUT,
            "--rdzv-conf K=V,...",
            "timeout=SECONDS for the nodes to join (default 300); is_host=1 on node 0."),
    STANDALONE(Kind.LAYOUT, "--standalone", "One node. This is the default."),

    MAX_REPLACEMENTS(
            Kind.JOB, "--max-replacements N", "Start a failed rank again, alone, up to N times in all (default 0)."),
    MAX_LOSSES(Kind.JOB, "--max-losses N", "Let the other ranks go on without up to N failed ones (default 0)."),
    MAX_RESTARTS(Kind.JOB, "--max-restarts N", "After a failure, start all ranks again, up to N times (default 0)."),
    SHUTDOWN_TIMEOUT(
            Kind.JOB,
            "--shutdown-timeout SECONDS",
            "How long the ranks have after a signal that ends the job (default 30)."),
    SIGNALS(Kind.JOB, "--signals-to-handle SIG,...", "Signals that end the job, besides SIGTERM, SIGINT and SIGHUP."),
    LOG_DIR(Kind.JOB, "--log-dir DIR", "Also write each rank's output to DIR/rank-N.log."),
    SHOWN_RANKS(Kind.JOB, "--local-ranks-filter K,...", "Print only the output of these local ranks."),
    ROLE(Kind.JOB, "--role NAME", "Give the ranks this ROLE_NAME."),

    TRANSPORT(Kind.LINK, "--transport T", "auto (default), shm or tcp."),
    BACKEND(Kind.LINK, "--backend B", "rankwire (default), gloo or nccl."),
    TRACE(Kind.TOOL, "--trace FILE", "Write a timeline of the ranks' operations to FILE, in Chrome trace format."),
    DEBUG(
            Kind.TOOL,
            "--debug RANK[:PORT]",
            "Debug a rank, with no timeouts. A Java rank waits for a debugger (default port 5005)."),
    HELP(Kind.UNLISTED, "-h,--help", ""),

    NO_PYTHON(Kind.UNLISTED, "--no-python", ""),
    MONITOR_INTERVAL(Kind.UNLISTED, "--monitor-interval SECONDS", ""),
    START_METHOD(Kind.UNLISTED, "--start-method METHOD", ""),
    EVENT_LOG_HANDLER(Kind.UNLISTED, "--event-log-handler NAME", ""),
    TEE(Kind.UNLISTED, "-t,--tee STREAMS", ""),

    MODULE(Kind.REFUSED, "-m,--module", "name the interpreter, as in: python -m MODULE"),
    RUN_PATH(Kind.REFUSED, "--run-path", "name the interpreter, as in: python train.py"),
    REDIRECTS(Kind.REFUSED, "-r,--redirects STREAMS", "use --log-dir, and --local-ranks-filter to print less"),
    LOGS_SPECS(Kind.REFUSED, "--logs-specs NAME", "use --log-dir"),
    STDOUT_FILTERS(Kind.REFUSED, "--duplicate-stdout-filters WORDS", "use --log-dir, and filter the logs"),
    STDERR_FILTERS(Kind.REFUSED, "--duplicate-stderr-filters WORDS", "use --log-dir, and filter the logs"),
    LOCAL_ADDR(Kind.REFUSED, "--local-addr HOST", "set RANKWIRE_NETWORK_INTERFACE to that address"),
    NUMA_BINDING(Kind.REFUSED, "--numa-binding MODE", "start each rank through numactl"),
    VIRTUAL_LOCAL_RANK(Kind.REFUSED, "--virtual-local-rank", "have each rank choose its GPU by LOCAL_RANK");

    enum Kind {
        /** Applies to the program that follows it. */
        PROGRAM,
        /** Says how many ranks run where. */
        LAYOUT,
        /** Says how the ranks reach each other. */
        LINK,
        JOB,
        TOOL,
        /** Is not in the help: picocli adds its own, and torchrun's have no effect here. */
        UNLISTED,
        /** Is torchrun's alone. Its description is the fix. */
        REFUSED
    }

    final Kind kind;
    final List<String> names;

    /** What the help calls the value, or null if the flag takes none. */
    final @Nullable String label;

    final String description;

    RunFlag(Kind kind, String synopsis, String description) {
        String[] parts = synopsis.split(" ", 2);
        this.kind = kind;
        this.names = List.of(parts[0].split(",", -1));
        this.label = parts.length > 1 ? parts[1] : null;
        this.description = description;
    }

    /** As in torchrun, an underscore may stand for a dash inside a name. */
    static @Nullable RunFlag named(String name) {
        String dashed = name.startsWith("--") ? name.replace('_', '-') : name;
        for (RunFlag flag : values()) {
            if (flag.names.contains(dashed)) {
                return flag;
            }
        }
        return null;
    }

    /** Returns the variables that give the flag's default, in the order in which they count. */
    List<String> variables() {
        if (kind != Kind.LAYOUT && kind != Kind.JOB && kind != Kind.REFUSED) {
            return List.of();
        }
        String variable = "PET_" + toString().substring(2).replace('-', '_').toUpperCase(Locale.ROOT);
        return this == SHUTDOWN_TIMEOUT ? List.of(variable, "TORCH_ELASTIC_SHUTDOWN_TIMEOUT") : List.of(variable);
    }

    @Override
    public String toString() {
        return names.getLast();
    }
}
