package io.rankwire.cli;

import io.rankwire.cli.doctor.Finding;
import io.rankwire.cli.doctor.Probe;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Prints the findings of a {@link Probe}. */
@Command(name = "doctor", description = "Say which fast paths this machine allows, and how to enable the others.")
final class DoctorCommand implements Callable<Integer> {
    @Option(names = "-J", paramLabel = "OPTION", description = "A JVM option that your ranks get, as for run.")
    List<String> jvmOptions = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        RunCommand.checkJvmOptions(jvmOptions);
        List<Finding> findings = Probe.run(jvmOptions);
        for (Finding finding : findings) {
            System.out.printf("%-7s  %-13s  %s%n", finding.verdict().word(), finding.subject(), finding.detail());
            if (!finding.remedy().isEmpty()) {
                System.out.printf("%24s%s%n", "", finding.remedy());
            }
        }
        boolean broken = findings.stream().anyMatch(finding -> finding.verdict() == Finding.Verdict.BROKEN);
        boolean limited = findings.stream().anyMatch(finding -> finding.verdict() == Finding.Verdict.LIMITED);
        String conclusion = limited ? "Rankwire runs here, with the limits above." : "Every fast path is open.";
        System.out.printf("%n%s%n", broken ? "Rankwire cannot run here." : conclusion);
        return broken ? 1 : 0;
    }
}
