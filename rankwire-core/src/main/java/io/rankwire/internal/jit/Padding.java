package io.rankwire.internal.jit;

import java.io.IOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.MethodModel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * A step of the build, which the jar leaves out. HotSpot heeds no library's request not to inline, but it inlines no method over a
 * certain size. So this appends unreachable instructions to each one that is marked {@link NotInlined}.
 */
public final class Padding {
    /** The default of {@code -XX:FreqInlineSize}. */
    private static final int MAX_INLINED_BYTES = 325;

    private static final ClassFile FORMAT = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(
            ClassHierarchyResolver.ofClassLoading(Padding.class.getClassLoader())));

    private Padding() {}

    /** Rewrites the classes that need it, in the folder that the only argument names. */
    public static void main(String[] arguments) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(arguments[0]))) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith(".class")).toList()) {
                pad(file);
            }
        }
    }

    private static void pad(Path file) throws IOException {
        ClassModel model = FORMAT.parse(file);
        if (model.methods().stream().anyMatch(Padding::needsPadding)) {
            var transform = ClassTransform.transformingMethodBodies(
                    Padding::needsPadding, CodeTransform.endHandler(Padding::appendUnreachable));
            Files.write(file, FORMAT.transformClass(model, transform));
        }
    }

    private static boolean needsPadding(MethodModel method) {
        return method.findAttribute(Attributes.runtimeInvisibleAnnotations()).stream()
                        .flatMap(attribute -> attribute.annotations().stream())
                        .anyMatch(
                                annotation -> annotation.className().equalsString(NotInlined.class.descriptorString()))
                && method.findAttribute(Attributes.code()).orElseThrow().codeLength() <= MAX_INLINED_BYTES;
    }

    private static void appendUnreachable(CodeBuilder code) {
        for (int i = 0; i < MAX_INLINED_BYTES; i++) {
            code.nop();
        }
        code.athrow();
    }
}
