package io.rankwire.internal.bootstrap.placement;

import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Variables;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A process's place in its world.
 *
 * @param launcher the launcher that gave it this place, or agrees with it; its other variables describe this world too
 */
record Placement(int rank, int size, @Nullable LauncherKind launcher) {
    /** Completes the rank and the size that the options or torchrun's variables give with those of another launcher. */
    static Placement of(@Nullable Integer givenRank, @Nullable Integer givenSize, Variables variables) {
        List<LauncherKind> found = LauncherKind.found(variables);
        if (found.isEmpty() || (givenSize != null && givenSize == 1)) {
            return checked(givenRank, givenSize, null);
        }
        LauncherKind launcher = found.getFirst();
        Integer rank = variables.rank(launcher.rankVariable);
        Integer size = variables.size(launcher.sizeVariable);
        boolean sameSize = givenSize == null || size == null || givenSize.equals(size);
        boolean sameRank = givenRank == null || givenRank.equals(rank);
        if (givenSize == null && size == null) {
            throw new IllegalArgumentException(launcher.title + " started this process, but does not tell it the number"
                    + " of ranks; set WORLD_SIZE to that number, or to 1 if each process works alone");
        }
        // One of the two alone is more likely inherited from a script than meant for this process.
        if (givenRank == null && !sameSize) {
            throw contradiction(Setting.WORLD_SIZE, givenSize + ", but " + launcher.title + " started " + size);
        }
        if (givenSize == null && !sameRank) {
            throw contradiction(
                    Setting.RANK, givenRank + ", but " + launcher.title + " made this process rank " + rank);
        }
        return checked(
                givenRank != null ? givenRank : rank,
                givenSize != null ? givenSize : size,
                sameRank && sameSize ? launcher : null);
    }

    private static IllegalArgumentException contradiction(Setting setting, String values) {
        return new IllegalArgumentException(setting.variable() + " or the option " + setting.option() + " is set to "
                + values + "; unset " + setting.variable() + ", or set both the rank and the world size");
    }

    private static Placement checked(
            @Nullable Integer rank, @Nullable Integer givenSize, @Nullable LauncherKind launcher) {
        if (givenSize == null && rank != null) {
            throw missing("the world size", Setting.WORLD_SIZE);
        }
        int size = givenSize == null ? 1 : givenSize;
        if (rank == null && size > 1) {
            throw missing("this rank's number", Setting.RANK);
        }
        if (rank != null && rank >= size) {
            throw new IllegalArgumentException(
                    "rank " + rank + " is out of range: a world of size " + size + " has the ranks 0 to " + (size - 1));
        }
        return new Placement(rank == null ? 0 : rank, size, launcher);
    }

    static IllegalArgumentException missing(String what, Setting setting) {
        return new IllegalArgumentException(what + " is not set; set " + setting.variable() + " or the option "
                + setting.option() + ", or start the program with `rankwire run`");
    }

    /** Returns whether a launcher has put some of this world's ranks on other hosts, or in other pods. */
    boolean isOnSeveralHosts(Variables variables) {
        Integer here = variables.size("LOCAL_WORLD_SIZE");
        if (here != null) {
            return here < size;
        }
        return launcher != null
                && launcher != LauncherKind.PMI
                && launcher != LauncherKind.PMIX
                && !launcher.isOnOneHost(variables, size);
    }

    /**
     * Checks a group of one against the launchers above it. Of several processes, each would do the whole job alone and
     * report success.
     *
     * @return a warning, if the launcher that made it one may have been told to
     * @throws IllegalArgumentException if a variable that was only inherited made it one
     */
    Optional<String> checkAlone(Variables variables) {
        if (size > 1) {
            return Optional.empty();
        }
        Integer workers = variables.isUnderAgent() ? variables.size("ROLE_WORLD_SIZE") : null;
        if (workers != null && workers > 1 && variables.has("WORLD_SIZE")) {
            throw stray("WORLD_SIZE", "torchrun or `rankwire run`", workers);
        }
        List<LauncherKind> found = LauncherKind.found(variables);
        for (LauncherKind outer : found) {
            Integer started = variables.size(outer.sizeVariable);
            if (started == null || started == 1) {
                continue;
            }
            LauncherKind inner = found.getFirst();
            String variable = launcher == null ? "WORLD_SIZE" : String.valueOf(launcher.sizeVariable);
            // An MPI launcher starts its daemons with srun, on more nodes than it may put ranks on.
            boolean mpiInSlurm =
                    outer == LauncherKind.SLURM && (inner == LauncherKind.OPEN_MPI || inner == LauncherKind.MPICH);
            if (!variables.isUnderAgent() && !mpiInSlurm) {
                throw stray(variable, outer.title, started);
            }
            return Optional.of("this process is a group of one because " + variable + " is 1, although " + outer.title
                    + " started " + started + "; for one group, have it start the program directly");
        }
        String tasks = variables.text("SLURM_NTASKS");
        if (launcher == null && !variables.has("WORLD_SIZE") && tasks != null && !tasks.equals("1")) {
            return Optional.of("this process is a group of one, although its Slurm job has " + tasks
                    + " tasks; start it with srun, or set WORLD_SIZE=1");
        }
        return Optional.empty();
    }

    private static IllegalArgumentException stray(String variable, String title, int started) {
        return new IllegalArgumentException(
                variable + " is 1, but " + title + " started " + started
                        + " processes, so each would do the whole job alone; "
                        + (variable.equals("WORLD_SIZE")
                                ? "do not set WORLD_SIZE and RANK yourself"
                                : "unset " + variable)
                        + ". If each is meant to work alone, use the option worldSize(1), or start it with `rankwire run -n 1`");
    }
}
