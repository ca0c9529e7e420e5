package io.rankwire.djl;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reaches the state for which DJL has no accessor. Its jars are open to reflection, on the module path too. */
final class PrivateFields {
    private PrivateFields() {}

    /** Returns a field that this adapter cannot work without. */
    static Field named(Class<?> owner, String name) {
        return all(owner).stream()
                .filter(field -> field.getName().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("this version of DJL has no accessible field "
                        + owner.getName() + "." + name + ", which Rankwire needs; use DJL 0.36"));
    }

    /** Returns the instance fields that can be reached, inherited ones too, in the same order in every JVM. */
    static List<Field> all(Class<?> type) {
        return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
                .flatMap(owner -> Arrays.stream(owner.getDeclaredFields()).sorted(Comparator.comparing(Field::getName)))
                .filter(field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible())
                .toList();
    }

    static @Nullable Object get(Field field, Object target) {
        try {
            return field.get(target);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException("cannot read " + field, e);
        }
    }

    static void set(Field field, Object target, Object value) {
        try {
            field.set(target, value);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException("cannot set " + field, e);
        }
    }
}
