package io.rankwire.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import picocli.CommandLine;

/** Which cases the flags ask for, and that their checks tell right from wrong. */
@Tag("unit")
class CasesTest {
    private static BenchOptions options(String words) {
        BenchOptions options = CommandLine.populateCommand(new BenchOptions(), words.split(" ", -1));
        options.check();
        return options;
    }

    @Test
    void sizesAreReadAsPeopleWriteThem() {
        assertThat(Sizes.parse("0, 7B,1k,1.5KB,2 KiB,1m,1GiB,1024", false))
                .containsExactly(0L, 7L, 1024L, 1536L, 2048L, 1L << 20, 1L << 30);
        assertThat(Sizes.parse("0..5", false)).containsExactly(0L, 1L, 2L, 4L, 5L);
        assertThat(Sizes.parse("4..128", true)).containsExactly(4L, 8L, 12L, 16L, 28L, 32L, 52L, 64L, 100L, 128L);
        List<Long> sweep = Sizes.parse("4..256MiB", true);
        assertThat(sweep).hasSize(52).endsWith(128L << 20, (192L << 20) + 4, 256L << 20);
        assertThat(sweep)
                .allSatisfy(size ->
                        assertThat(Sizes.parse(Sizes.format(size), false)).containsExactly(size));
    }

    @Test
    void caseAndSpacesDoNotCount() {
        BenchOptions options =
                CommandLine.populateCommand(new BenchOptions(), "AllReduce, broadcast:8", "--device", "CPU ");
        options.check();
        assertThat(options.cases(2)).isEqualTo(options("allreduce,broadcast:8").cases(2));
    }

    @Test
    void casesFitTheGroupAndRunOnce() {
        assertThat(options("latency:5 barrier,all-gather --sizes 4..16").cases(3))
                .map(Case::toString)
                .containsExactly(
                        "pingpong 5 B allocated",
                        "barrier",
                        "allgather 12 B allocated",
                        "pingpong 5 B wrapped",
                        "allgather 12 B wrapped");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            pingpang | unknown case 'pingpang'; use pingpong,
            latency:4,,8 | '' in '4,,8' is not a whole number of bytes
            latency:1.5 | '1.5' is not a whole number of bytes
            --sizes=-4 | '-4' is not a whole number of bytes
            latency:4 --sizes=2000G | '2000G' is not a whole number of bytes up to 1024 GiB
            --sizes=1M..4 | write 4..1M
            --odd | --odd adds sizes to a range
            --memory=heap | unknown memory 'heap'
            --time=NaN | --time NaN is out of range
            --warm-up=-1 | --warm-up -1.0 is out of range
            oneway:16GiB | 16 GiB does not fit in an array
            --csv=. | --csv . is a folder
            --svg=nowhere/a.svg | which is no folder
            --csv=a --json=./a | --json ./a is named twice
            """)
    void mistakesAreNamed(String words, String message) {
        assertThatThrownBy(() -> options(words).checkFor(2, true))
                .isInstanceOf(BenchException.class)
                .hasMessageContaining(message);
    }

    @Test
    void everyCasePassesItsCheck() {
        List<Case> cases = options("--sizes 0,4,1021,300004").cases(3);
        AtomicLong checked = new AtomicLong();
        Rankwire.runLocal(3, world -> {
            for (Case subject : cases) {
                check(world, subject);
                checked.incrementAndGet();
            }
        });
        assertThat(checked).hasValue(3 * (12 * 4 * 2 + 1));
    }

    @ParameterizedTest
    @EnumSource(names = "BARRIER", mode = EnumSource.Mode.EXCLUDE)
    void oneWrongElementFailsTheCheck(Operation operation) {
        Case subject = Case.of(operation, Memory.ALLOCATED, 300_000, 2);
        assertThatThrownBy(() -> Rankwire.runLocal(2, world -> check(spoilingLastElements(world), subject)))
                .hasStackTraceContaining(subject + " gave a wrong result: element ");
    }

    @Test
    void theStopwatchCountsWhatItRan() {
        Case subject = new Case(Operation.PINGPONG, Memory.ALLOCATED, DType.FLOAT32, 1);
        Rankwire.runLocal(2, world -> {
            long[] steps = {0};
            Measurement measurement = new Stopwatch(world, 0.01, 0.01).measure(subject, () -> steps[0]++);
            assertThat(measurement.operations()).isPositive().isLessThan(2 * steps[0]);
            assertThat(world.allGatherStrings(steps[0] + " " + measurement)).containsOnly(steps[0] + " " + measurement);
        });
    }

    private static void check(ProcessGroup world, Case subject) {
        try (CaseTensors tensors = new CaseTensors(subject, world.rank(), Device.CPU, true)) {
            Runnable step = Steps.of(world, subject, tensors);
            step.run();
            tensors.check(step);
        }
    }

    /** Returns a group that changes the last element of each tensor before the call that it is given to. */
    private static ProcessGroup spoilingLastElements(ProcessGroup world) {
        Class<?>[] type = {ProcessGroup.class};
        return (ProcessGroup) Proxy.newProxyInstance(type[0].getClassLoader(), type, (_, method, args) -> {
            for (int i = 0; args != null && i < args.length; i++) {
                if (args[i] instanceof Tensor tensor) {
                    tensor.setDouble(tensor.count() - 1, -1);
                }
            }
            return method.invoke(world, args);
        });
    }
}
