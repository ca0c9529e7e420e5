package io.rankwire.cli;

import picocli.CommandLine.IVersionProvider;

/** The versions of Rankwire, as the manifest of the command's jar gives it, and of Java. */
final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
        return new String[] {
            "rankwire " + Version.class.getPackage().getImplementationVersion(),
            "Java " + Runtime.version() + " in " + System.getProperty("java.home")
        };
    }
}
