package io.rankwire.internal.bootstrap;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A process's environment. */
record Variables(Map<String, String> all) {
    /** Shells and schedulers often export an empty variable for an unset one. */
    @Nullable
    String text(@Nullable String name) {
        String text = name == null ? null : all.get(name);
        return text == null || text.isBlank() ? null : text;
    }

    boolean has(String name) {
        return text(name) != null;
    }

    /** Returns whether torchrun or {@code rankwire run} has started this process. */
    boolean isUnderAgent() {
        return has("TORCHELASTIC_RUN_ID");
    }

    @Nullable
    Integer rank(@Nullable String name) {
        return integer(name, 0, Setting.MAX_WORLD_SIZE - 1);
    }

    @Nullable
    Integer size(@Nullable String name) {
        return integer(name, 1, Setting.MAX_WORLD_SIZE);
    }

    @Nullable
    Integer integer(@Nullable String name, int least, int greatest) {
        String text = text(name);
        return name == null || text == null ? null : Setting.integer(text, name, least, greatest);
    }
}
