package io.rankwire.cli.launch.process;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.function.Consumer;

/**
 * A signal that this process has got.
 *
 * @param name such as {@code TERM}
 */
public record Signal(String name, int number) {
    /**
     * Has each such signal run an action on a new thread. The JDK's only way to that is {@code sun.misc.Signal}, at whose
     * name the compiler gives a warning that cannot be suppressed.
     *
     * @throws IllegalArgumentException if the signal is unknown, or the JVM's own
     */
    public static void handle(String name, Consumer<Signal> action) {
        try {
            Class<?> signalType = Class.forName("sun.misc.Signal");
            Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
            Object jdkSignal = signalType.getConstructor(String.class).newInstance(name);
            Signal signal =
                    new Signal(name, (int) signalType.getMethod("getNumber").invoke(jdkSignal));
            Object handler =
                    Proxy.newProxyInstance(Signal.class.getClassLoader(), new Class<?>[] {handlerType}, (_, _, _) -> {
                        action.accept(signal);
                        return null;
                    });
            signalType.getMethod("handle", signalType, handlerType).invoke(null, jdkSignal, handler);
        } catch (InvocationTargetException e) {
            throw new IllegalArgumentException(String.valueOf(e.getCause()).replaceFirst("^\\S+: ", ""), e);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this Java lacks the module jdk.unsupported", e);
        }
    }

    @Override
    public String toString() {
        return "SIG" + name;
    }
}
