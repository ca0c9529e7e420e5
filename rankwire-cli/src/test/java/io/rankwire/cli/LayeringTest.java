package io.rankwire.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Holds the structure of the command's code. */
@Tag("unit")
class LayeringTest {
    private static final JavaClasses MAIN = new ClassFileImporter()
            .importUrl(Main.class.getProtectionDomain().getCodeSource().getLocation());

    @Test
    void packagesHaveNoCycles() {
        slices().matching("io.rankwire.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void codeInsideARankUsesOnlyTheJdkAndTheApi() {
        classes()
                .that()
                .resideInAPackage("io.rankwire.cli.rank")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage("io.rankwire.cli.rank", "io.rankwire", "java..", "org.jspecify..")
                .check(MAIN);
    }
}
