import org.jspecify.annotations.NullMarked;

/** Rankwire: numbered processes that pass tensors to each other. Start at {@link io.rankwire}. */
@NullMarked
module io.rankwire {
    requires static transitive org.jspecify;
    requires static jdk.jfr;

    exports io.rankwire;
    exports io.rankwire.store;
}
