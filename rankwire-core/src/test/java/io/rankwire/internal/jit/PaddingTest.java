package io.rankwire.internal.jit;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class PaddingTest {
    @Test
    void theBuildLeavesEveryMarkedMethodTooLargeForThisJvmToInline() throws IOException {
        int limit = Integer.parseInt(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .getVMOption("FreqInlineSize")
                .getValue());
        List<JavaMethod> marked = new ClassFileImporter()
                        .importUrl(NotInlined.class
                                .getProtectionDomain()
                                .getCodeSource()
                                .getLocation())
                        .stream()
                        .flatMap(type -> type.getMethods().stream())
                        .filter(method -> method.isAnnotatedWith(NotInlined.class))
                        .toList();

        assertThat(marked).isNotEmpty();
        for (JavaMethod method : marked) {
            assertThat(codeBytes(method)).as(method.getFullName()).isGreaterThan(limit);
        }
    }

    private static int codeBytes(JavaMethod method) throws IOException {
        return ClassFile.of()
                .parse(Path.of(method.getOwner().getSource().orElseThrow().getUri()))
                .methods()
                .stream()
                .filter(candidate -> candidate.methodName().equalsString(method.getName())
                        && candidate.methodType().equalsString(method.getDescriptor()))
                .flatMap(found -> found.findAttribute(Attributes.code()).stream())
                .findAny()
                .orElseThrow()
                .codeLength();
    }
}
