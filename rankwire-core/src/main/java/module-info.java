import org.jspecify.annotations.NullMarked;

/** Rankwire: numbered processes that pass tensors to each other. Start at {@link io.rankwire}. */
@NullMarked
module io.rankwire {
    requires static transitive org.jspecify;
    requires static jdk.jfr;
    requires static jdk.incubator.vector;

    exports io.rankwire;
    exports io.rankwire.store;
}
