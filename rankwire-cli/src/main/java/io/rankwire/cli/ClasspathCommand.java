package io.rankwire.cli;

import io.rankwire.cli.launch.job.ClassPath;
import picocli.CommandLine.Command;

@Command(name = "classpath", description = "Print the library's class path, for javac and java.")
final class ClasspathCommand implements Runnable {
    @Override
    public void run() {
        System.out.println(ClassPath.library());
    }
}
