package io.rankwire.internal.config;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A process's environment. */
public record Variables(Map<String, String> all) {
    /** Shells and schedulers often export an empty variable for an unset one. */
    public @Nullable String text(@Nullable String name) {
        String text = name == null ? null : all.get(name);
        return text == null || text.isBlank() ? null : text;
    }

    public boolean has(String name) {
        return text(name) != null;
    }

    /** Returns whether torchrun or {@code rankwire run} has started this process. */
    public boolean isUnderAgent() {
        return has("TORCHELASTIC_RUN_ID");
    }

    public @Nullable Integer rank(@Nullable String name) {
        return integer(name, 0, Setting.MAX_WORLD_SIZE - 1);
    }

    public @Nullable Integer size(@Nullable String name) {
        return integer(name, 1, Setting.MAX_WORLD_SIZE);
    }

    public @Nullable Integer integer(@Nullable String name, int least, int greatest) {
        String text = text(name);
        return name == null || text == null ? null : Setting.integer(text, name, least, greatest);
    }
}
