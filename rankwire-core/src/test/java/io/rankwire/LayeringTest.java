package io.rankwire;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Holds the structure of the main code. */
class LayeringTest {
    private static final URL LOCATION =
            Tensor.class.getProtectionDomain().getCodeSource().getLocation();
    private static final JavaClasses MAIN = new ClassFileImporter().importUrl(LOCATION);

    @Test
    void internalPackagesHaveNoCycles() {
        slices().matching("io.rankwire.internal.(*)..")
                .should()
                .beFreeOfCycles()
                .check(MAIN);
    }

    @Test
    void transportsKnowNothingOfTheEngine() {
        noClasses()
                .that()
                .resideInAPackage("io.rankwire.internal.transport..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "io.rankwire.internal.engine..",
                        "io.rankwire.internal.collective..",
                        "io.rankwire.internal.diagnose..")
                .check(MAIN);
    }

    @Test
    void internalCodeNeverUsesTheFacade() {
        noClasses()
                .that()
                .resideInAPackage("io.rankwire.internal..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Tensor.class, ProcessGroup.class)
                .check(MAIN);
    }

    @Test
    void nothingUsesUnsafe() {
        noClasses().should().dependOnClassesThat().haveSimpleName("Unsafe").check(MAIN);
    }

    @Test
    void nothingEndsTheJvm() {
        noClasses()
                .should()
                .callMethod(System.class, "exit", int.class)
                .orShould()
                .callMethod(Runtime.class, "exit", int.class)
                .check(MAIN);
        // An exit that has begun and loses data can be given another code in no other way.
        noClasses()
                .that()
                .doNotHaveSimpleName("ExitHook")
                .should()
                .callMethod(Runtime.class, "halt", int.class)
                .check(MAIN);
    }

    @Test
    void nothingUsesJavaSerialization() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ObjectInputStream.class, ObjectOutputStream.class)
                .check(MAIN);
    }

    @Test
    void theModuleExportsOnlyTheApi() throws URISyntaxException {
        ModuleDescriptor module = ModuleFinder.of(Path.of(LOCATION.toURI()))
                .find("io.rankwire")
                .orElseThrow()
                .descriptor();
        assertThat(module.exports())
                .flatExtracting(ModuleDescriptor.Exports::targets)
                .containsOnly("io.rankwire.cuda", "io.rankwire.gloo");
        assertThat(module.exports())
                .filteredOn(export -> !export.isQualified())
                .extracting(ModuleDescriptor.Exports::source)
                .containsExactlyInAnyOrder("io.rankwire", "io.rankwire.store");
        assertThat(module.opens()).isEmpty();
        assertThat(module.isOpen()).isFalse();
    }
}
