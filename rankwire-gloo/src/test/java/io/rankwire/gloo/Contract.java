package io.rankwire.gloo;

import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;

/** Borrows the core's tests of the contract, to run them between processes on this backend. */
final class Contract {
    private Contract() {}

    /** Each line names a class and a method. */
    static Stream<DynamicTest> tests(String lines) {
        System.setProperty(Tuning.BACKEND_PROPERTY, "gloo");
        return lines.lines().map(line -> DynamicTest.dynamicTest(line, () -> run(line.split(" ", 2))));
    }

    private static void run(String[] names) throws ReflectiveOperationException {
        Class<?> type = Class.forName("io.rankwire.contract." + names[0]);
        Constructor<?> constructor = type.getDeclaredConstructor();
        Method test = type.getDeclaredMethod(names[1], Transport.class);
        constructor.setAccessible(true);
        test.setAccessible(true);
        try {
            test.invoke(constructor.newInstance(), Transport.TCP);
        } catch (InvocationTargetException e) {
            throw new AssertionError(names[1] + ": " + e.getCause().getMessage(), e.getCause());
        }
    }
}
