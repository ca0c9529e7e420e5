package io.rankwire.internal.os;

import io.rankwire.testing.Poll;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class JitCompilerTest {
    private int matches;

    @Test
    void itIsSeenToWorkOnCodeThatGetsHotAndThenToRest() {
        Poll.until("the compiler to work", () -> {
            boolean seen = false;
            for (int i = 0; i < 2000 && !seen; i++) {
                matches += Pattern.compile("(?iu)(\\p{L}+?|x{" + i + "})\\b(?<!_)").matcher("rank " + matches).find() ? 1 : 0;
                seen = JitCompiler.isBusy();
            }
            return seen;
        });
        Poll.until("the compiler to rest", () -> !JitCompiler.isBusy());
    }
}
