package io.rankwire.cli.rank;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A class's main method, chosen as {@code java} does: static or not, with arguments for preference, never private. */
public final class MainMethod {
    private final Class<?> mainClass;
    private final Method method;
    private final @Nullable Constructor<?> constructor;

    private MainMethod(Class<?> mainClass, Method method) throws NoSuchMethodException {
        this.mainClass = mainClass;
        this.method = method;
        this.constructor = Modifier.isStatic(method.getModifiers()) ? null : constructorOf(mainClass);
    }

    /**
     * Finds the main method without initializing the class.
     *
     * @throws NoSuchMethodException with a message for the user, if the class cannot be launched
     */
    public static MainMethod of(Class<?> mainClass) throws NoSuchMethodException {
        List<Method> methods = new ArrayList<>();
        for (Class<?> type = mainClass; type != null; type = type.getSuperclass()) {
            Collections.addAll(methods, type.getDeclaredMethods());
        }
        // These include the default methods of interfaces.
        Collections.addAll(methods, mainClass.getMethods());
        for (Class<?>[] parameters : new Class<?>[][] {{String[].class}, {}}) {
            for (Method method : methods) {
                if (method.getName().equals("main")
                        && method.getReturnType() == void.class
                        && !Modifier.isPrivate(method.getModifiers())
                        && Arrays.equals(method.getParameterTypes(), parameters)) {
                    return new MainMethod(mainClass, method);
                }
            }
        }
        throw new NoSuchMethodException("class " + mainClass.getName()
                + " has no main method; add 'void main()' or 'public static void main(String[] args)'");
    }

    private static Constructor<?> constructorOf(Class<?> mainClass) throws NoSuchMethodException {
        if (!Modifier.isAbstract(mainClass.getModifiers())) {
            for (Constructor<?> constructor : mainClass.getDeclaredConstructors()) {
                if (constructor.getParameterCount() == 0 && !Modifier.isPrivate(constructor.getModifiers())) {
                    return constructor;
                }
            }
        }
        throw new NoSuchMethodException("class " + mainClass.getName() + " has an instance main method but cannot be"
                + " created; make main static, or give a concrete class a non-private constructor without parameters");
    }

    /** Calls through method handles, which neither wrap an exception nor show in its stack trace. */
    void invoke(String[] args) throws Throwable {
        Class.forName(mainClass.getName(), true, mainClass.getClassLoader());
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        method.setAccessible(true);
        MethodHandle main = lookup.unreflect(method).asFixedArity();
        if (constructor != null) {
            constructor.setAccessible(true);
            main = main.bindTo(lookup.unreflectConstructor(constructor).invoke());
        }
        if (method.getParameterCount() == 0) {
            main.invokeExact();
        } else {
            main.invokeExact(args);
        }
    }
}
