package io.rankwire.internal.bootstrap.placement;

import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Variables;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Names a job by what its launcher tells its processes, such as {@code Slurm step 41.3}. The name is the same on every
 * host, and empty if there is none. Ranks form a world only if their names are equal, so each rule here must come out
 * alike for all the processes of one launch.
 */
public final class JobName {
    /** What torchrun gives as {@code TORCHELASTIC_RUN_ID} if nobody has named the run. */
    public static final String NO_RUN_ID = "none";

    private JobName() {}

    static String given(String id) {
        return "job \"" + id + "\"";
    }

    /** Names the job of a world of this size, if a launcher has started all of its ranks. */
    static String ofRanks(int size, boolean rankIsGiven, Variables variables) {
        if (!variables.isUnderAgent()) {
            return ofProcesses(size, rankIsGiven, variables);
        }
        Integer started = variables.size("ROLE_WORLD_SIZE");
        if (started != null && started != size) {
            return "";
        }
        String run = variables.text("TORCHELASTIC_RUN_ID");
        if (run != null && !run.equals(NO_RUN_ID)) {
            return "run " + run;
        }
        Integer nodes = variables.size("GROUP_WORLD_SIZE");
        // torchrun's agents come and go, so those of one run may be in different steps.
        boolean inStep = LauncherKind.found(variables).indexOf(LauncherKind.SLURM) == 0;
        return nodes == null || inStep ? LauncherKind.slurmJob(variables).orElse("") : ofAgents(nodes, variables);
    }

    /** Names the job of a {@code rankwire run} that is one of several. */
    public static String ofLaunchers(int nodes, @Nullable String runId, Map<String, String> environment) {
        Variables variables = new Variables(environment);
        String id = variables.text(Setting.JOB_ID.variable());
        if (id != null) {
            return given(id.strip());
        }
        return runId != null ? "run " + runId : ofAgents(nodes, variables);
    }

    private static String ofAgents(int nodes, Variables variables) {
        String launch = ofProcesses(nodes, true, variables);
        return launch.isEmpty() ? LauncherKind.slurmJob(variables).orElse("") : launch;
    }

    /** Several launches may form one world if each starts a part. Without a size, given numbers are the sign of that. */
    private static String ofProcesses(int count, boolean numbersAreGiven, Variables variables) {
        List<LauncherKind> found = LauncherKind.found(variables);
        if (found.isEmpty()) {
            return "";
        }
        Integer started = variables.size(found.getFirst().sizeVariable);
        boolean whole = started == null ? !numbersAreGiven : started == count;
        return whole ? found.getFirst().jobName(variables) : "";
    }

    /** Returns a name as a message shows it. */
    public static String describe(String name) {
        return name.isEmpty() ? "a job without a name" : name;
    }
}
