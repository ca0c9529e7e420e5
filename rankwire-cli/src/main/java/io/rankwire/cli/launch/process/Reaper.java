package io.rankwire.cli.launch.process;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.rankwire.internal.config.Settings;
import io.rankwire.internal.os.ProcessId;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Kills the ranks and all that they have started, and deletes the job's temporary folder when the launcher ends, however it ends.
 *
 * <p>It is a shell that sleeps on a pipe from the launcher, which the kernel closes even after a SIGKILL. A thread in
 * each rank could watch for that too, but not while the rank is stopped or its JVM is still starting. Thread-safe.
 */
public final class Reaper implements AutoCloseable {
    /**
     * Each line replaces the list, so the number of a process that has ended is never signalled. Its arguments are the folder,
     * the job's mark and the launcher's session.
     */
    private static final String SCRIPT = """
            trap '' HUP INT QUIT TERM USR1 USR2
            PATH=/usr/bin:/bin:$PATH pids=
            while read -r line; do pids=$line; done
            if [ "$pids" != done ]; then
                [ -z "$pids" ] || kill -KILL $pids
                marked=$(grep -lF "$2" /proc/[0-9]*/environ | sed s/environ/stat/)
                kill -KILL $(grep -l ") . [0-9]* [0-9]* $3 " $marked /dev/null | cut -d/ -f3)
            fi
            rm -rf -- "$1"
            """;

    private static final Path SETSID = Path.of("/usr/bin/setsid");
    private static final Duration CLEANING_LIMIT = Duration.ofSeconds(2);

    private final Path folder;
    private final Process shell;
    private final String session = ProcessId.session(ProcessHandle.current().pid());
    private final Set<Long> pids = new HashSet<>();

    public Reaper() throws IOException {
        folder = JobFolder.create();
        List<String> command = new ArrayList<>(List.of(
                "/bin/sh",
                "-c",
                SCRIPT,
                "rankwire-reaper",
                folder.toString(),
                Settings.FAMILY + "=" + family(),
                session));
        if (Files.isExecutable(SETSID)) {
            // Outside the launcher's process group, it outlives a SIGKILL of the whole group.
            command.addFirst(SETSID.toString());
        }
        shell = new ProcessBuilder(command)
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start();
    }

    /** Returns a folder that only this user can enter. */
    public Path folder() {
        return folder;
    }

    /** Returns how {@link Settings#FAMILY} begins in this job's processes. The rank follows. */
    private String family() {
        return folder.getFileName() + "/";
    }

    /** Marks a rank's environment, since its children cannot be traced to it after it has ended. */
    void mark(ProcessBuilder command, int rank) {
        command.environment().put(Settings.FAMILY, family() + rank);
    }

    /** Returns the processes with the mark of some ranks, which only Linux shows. A daemon, with a session of its own, may be shared. */
    public List<ProcessHandle> marked(Set<Integer> ranks) {
        Set<String> marks = ranks.stream().map(rank -> family() + rank).collect(toSet());
        return ProcessHandle.allProcesses()
                .filter(process ->
                        marks.contains(ProcessId.environment(process.pid()).getOrDefault(Settings.FAMILY, ""))
                                && ProcessId.session(process.pid()).equals(session))
                .toList();
    }

    synchronized void watch(Process rank) {
        pids.add(rank.pid());
        sendPids();
    }

    synchronized void forget(Process rank) {
        pids.remove(rank.pid());
        sendPids();
    }

    private void sendPids() {
        send(pids.stream().map(String::valueOf).collect(joining(" ")));
    }

    private void send(String line) {
        try {
            shell.getOutputStream().write((line + "\n").getBytes(US_ASCII));
            shell.getOutputStream().flush();
        } catch (IOException _) {
            // Someone killed the shell. The launcher can still stop its ranks, so the job goes on.
        }
    }

    @Override
    public synchronized void close() {
        if (pids.isEmpty()) {
            send("done");
        }
        try {
            shell.getOutputStream().close();
            shell.waitFor(CLEANING_LIMIT);
        } catch (IOException _) {
            // As in send.
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
