package io.rankwire;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noMethods;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.lang.ArchCondition;
import com.tngtech.archunit.lang.ConditionEvents;
import com.tngtech.archunit.lang.SimpleConditionEvent;
import io.rankwire.internal.buffer.DeviceBuffer;
import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.memory.allocation.Block;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the structure of the main code. */
class LayeringTest {
    private static final URL LOCATION =
            Tensor.class.getProtectionDomain().getCodeSource().getLocation();
    private static final JavaClasses MAIN = new ClassFileImporter().importUrl(LOCATION);

    private static final Pattern SLOW = Pattern.compile(
            "Allocator.(allocate|allocateZeros|copyOf|copyOnHost|trim)|Region.allocate|System.gc|Thread.(sleep|yield|join)|LockSupport.park.*");

    /** From the top down. Every other package is a leaf, which uses none of these. */
    private static final List<String> LAYERS = List.of(
            "backend",
            "runtime",
            "bootstrap",
            "future",
            "composite",
            "collective",
            "p2p",
            "protocol",
            "buffer",
            "channel",
            "store",
            "connect",
            "transport",
            "progress");

    private static String[] internal(List<String> names) {
        return names.stream().map(name -> "io.rankwire.internal." + name + "..").toArray(String[]::new);
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(MAIN);
        slices().matching("io.rankwire.internal.(*)..")
                .should()
                .beFreeOfCycles()
                .check(MAIN);
    }

    @Test
    void eachLayerIsUsedOnlyFromAbove() {
        for (int layer = 0; layer < LAYERS.size(); layer++) {
            noClasses()
                    .that()
                    .resideInAPackage("io.rankwire.internal..")
                    .and()
                    .resideOutsideOfPackages(internal(LAYERS.subList(0, layer + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(internal(List.of(LAYERS.get(layer))))
                    .check(MAIN);
        }
    }

    @Test
    void internalCodeNeverUsesTheApi() {
        noClasses()
                .that()
                .resideInAPackage("io.rankwire.internal..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.rankwire", "io.rankwire.store")
                .check(MAIN);
    }

    @Test
    void matchingKnowsNoKindOfMemory() {
        noClasses()
                .that()
                .resideInAPackage("io.rankwire.internal.p2p")
                .should()
                .callMethod(Block.class, "isOnDevice")
                .orShould()
                .callMethod(Block.class, "isShared")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(DeviceBuffer.class)
                .check(MAIN);
    }

    @Test
    void onlyTheChannelKnowsFrames() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.rankwire.internal.channel")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Frame.class)
                .check(MAIN);
    }

    @Test
    void theEngineKnowsNoTransportByName() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        internal(List.of("runtime", "future", "collective", "p2p", "protocol", "buffer", "channel")))
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.rankwire.internal.transport.*")
                .check(MAIN);
    }

    /** These layers run under the engine's lock. The two exceptions say in their comments that they do not. */
    @Test
    void nothingUnderTheLockWaitsOrAllocatesSlowly() {
        noMethods()
                .that()
                .areDeclaredInClassesThat()
                .resideInAnyPackage(internal(List.of("collective", "p2p", "protocol", "buffer", "channel")))
                .and()
                .haveNameNotMatching("detach|largeScratch")
                .should(new ArchCondition<>("call something slow") {
                    @Override
                    public void check(JavaMethod method, ConditionEvents events) {
                        for (JavaMethodCall call : method.getMethodCallsFromSelf()) {
                            String target = call.getTargetOwner().getSimpleName() + "." + call.getName();
                            events.add(new SimpleConditionEvent(
                                    call, SLOW.matcher(target).matches(), call.getDescription()));
                        }
                    }
                })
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
