package io.rankwire.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.Device;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.binding.Function;
import io.rankwire.cuda.binding.Nccl;
import io.rankwire.internal.device.DeviceFault;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/**
 * Has a C compiler check every prototype, layout and constant of the bindings. By default that is against the doubles;
 * {@code scripts/check-bindings} names NVIDIA's headers and the real NCCL.
 */
class BindingTest {
    private static final String HEADERS = "rankwire.test.headers";

    @TempDir
    Path folder;

    private static List<Function> functions() {
        return Stream.concat(
                        Stream.of(Driver.values()).map(Driver::function),
                        Stream.of(Nccl.values()).map(Nccl::function))
                .toList();
    }

    private static String prototype(Function function) {
        String parameters = function.parameters().isEmpty() ? "void" : String.join(", ", function.parameters());
        return "__builtin_types_compatible_p(__typeof__(%s), %s(%s))"
                .formatted(function.name(), function.result(), parameters);
    }

    private static List<String> claims() throws IllegalAccessException {
        List<String> claims = new ArrayList<>();
        for (Function function : functions()) {
            claims.add(prototype(function));
            // A name that the header maps to another is an old version of the call.
            claims.add("sizeof(EXPANDED(%s)) == sizeof(\"%<s\")".formatted(function.name()));
            for (String type : Stream.concat(Stream.of(function.result()), function.parameters().stream())
                    .toList()) {
                MemoryLayout layout = Function.layout(type);
                claims.add("sizeof(%s) == %d".formatted(type, layout.byteSize()));
                claims.add((layout instanceof GroupLayout ? "IS_STRUCT(%s)" : "IS_INTEGER(%s)").formatted(type));
            }
        }
        for (Field field : Driver.class.getFields()) {
            if (field.getType() == int.class) {
                claims.add(field.getName() + " == " + field.getInt(null));
            }
        }
        claims.add("ncclInvalidUsage == " + Nccl.INVALID_USAGE);
        claims.add("ncclSuccess == %d && ncclInProgress == %d".formatted(Nccl.SUCCESS, Nccl.IN_PROGRESS));
        Nccl.TYPES.forEach((dtype, code) -> claims.add(ncclName(dtype.name()) + " == " + code));
        Nccl.OPERATORS.forEach(
                (op, code) -> claims.add(ncclName(op.name()).replace("Product", "Prod") + " == " + code));
        for (MemoryLayout field : Nccl.CONFIG.memberLayouts()) {
            String name = field.name().orElseThrow();
            claims.add("offsetof(ncclConfig_t, %s) == %d && sizeof(((ncclConfig_t *) 0)->%1$s) == %d"
                    .formatted(
                            name,
                            Nccl.CONFIG.byteOffset(MemoryLayout.PathElement.groupElement(name)),
                            field.byteSize()));
        }
        int[] config = Nccl.nonBlocking(Arena.ofAuto()).toArray(JAVA_INT);
        claims.add("NCCL_API_MAGIC == %du && NCCL_CONFIG_UNDEF_INT == %dL"
                .formatted(Integer.toUnsignedLong(config[2]), config[5]));
        return claims;
    }

    private static String ncclName(String constant) {
        return "nccl" + constant.charAt(0) + constant.substring(1).toLowerCase(Locale.ROOT);
    }

    private Child compile(String preamble, List<String> claims, Stream<String> includes) throws IOException {
        String source = preamble + """
                #include <stddef.h>
                #define TEXT(name) #name
                #define EXPANDED(name) TEXT(name)
                #define KIND(type) __builtin_classify_type(*(type *) 0)
                #define IS_STRUCT(type) (KIND(type) == 12)
                #define IS_INTEGER(type) (KIND(type) == 1 || KIND(type) == 3 || KIND(type) == 5)
                """
                + claims.stream()
                        .distinct()
                        .map("_Static_assert(%s, \"\");\n"::formatted)
                        .collect(Collectors.joining());
        Path probe = Files.writeString(folder.resolve("probe.c"), source);
        return Doubles.gcc(
                Stream.concat(Stream.of("-fsyntax-only", probe.toString()), includes.map(path -> "-I" + path))
                        .toList());
    }

    @Test
    void theBindingsFitTheDoubles() throws Exception {
        for (String library : List.of("cu", "nccl")) {
            List<String> claims = claims().stream()
                    .filter(claim -> claim.toLowerCase(Locale.ROOT).contains("nccl") == library.equals("nccl"))
                    .toList();
            compile(doubleOf(library), claims, Stream.of(Doubles.SOURCES.toString()))
                    .assertSuccess();
        }
    }

    private static String doubleOf(String library) {
        return "#include \"" + Doubles.SOURCES.resolve(library.equals("cu") ? "cuda.c" : "nccl.c") + "\"\n";
    }

    @Test
    void theProbeRefusesAWrongPrototype() throws IOException {
        Function swapped = new Function("CUresult", "cuEventRecord", List.of("CUstream", "CUevent"));
        assertThat(compile(doubleOf("cu"), List.of(prototype(swapped)), Stream.of(Doubles.SOURCES.toString()))
                        .assertExitCode(1))
                .contains("static assertion failed");
    }

    @Test
    @EnabledIfSystemProperty(named = HEADERS, matches = ".+")
    void theBindingsAndTheDoublesFitNvidiasHeaders() throws Exception {
        List<String> claims = new ArrayList<>(claims());
        Pattern.compile("(CU\\w+) = (\\d+)")
                .matcher(Files.readString(Doubles.SOURCES.resolve("cuda.h")))
                .results()
                .forEach(constant -> claims.add(constant.group(1) + " == " + constant.group(2)));
        compile(
                        "#include <cuda.h>\n#include <nccl.h>\n",
                        claims,
                        Stream.of(System.getProperty(HEADERS).split(":", -1)))
                .assertSuccess();
        System.out.println(claims.stream().distinct().count() + " claims about "
                + functions().size() + " functions hold");
    }

    /** NVIDIA's stub has the driver's symbols, and refuses every call. */
    @Test
    @EnabledIfSystemProperty(named = HEADERS, matches = ".+")
    void theDriversStubLinks() {
        assertThatThrownBy(() -> Device.cuda(0)).hasMessageMatching("cuInit returned .*(34|STUB_LIBRARY).*");
    }

    @Test
    @EnabledIfSystemProperty(named = HEADERS, matches = ".+")
    void theRealNcclLinksAndItsErrorsAreWorded() throws IOException {
        String header = Files.readString(Path.of(System.getProperty(HEADERS).split(":", -1)[0], "nccl.h"));
        assertThat(header)
                .contains("#define NCCL_MAJOR %s\n#define NCCL_MINOR %s\n#define NCCL_PATCH %s\n"
                        .formatted((Object[]) Nccl.version().split("\\.", -1)));
        Nccl.GROUP_START.call();
        Nccl.GROUP_END.call();
        assertThatThrownBy(Nccl.GROUP_END::call)
                .isInstanceOf(DeviceFault.class)
                .hasMessageContaining("ncclGroupEnd returned the error 5, \"invalid usage")
                .hasMessageContaining("not in a group call");
        assertThat(Nccl.fault("", Nccl.IN_PROGRESS)).hasMessageContaining("in progress");
        MemorySegment id = Arena.ofAuto().allocate(Nccl.NCCL_UNIQUE_ID_BYTES, Long.BYTES);
        Nccl.UNIQUE_ID.call(id);
        assertThat(id.get(JAVA_LONG, 0)).isNotZero();
        System.out.println("NCCL " + Nccl.version() + " has every function");
    }
}
