import org.jspecify.annotations.NullMarked;

/** The backend {@code gloo}, with which a Java process is a rank of a PyTorch job. */
@NullMarked
module io.rankwire.gloo {
    requires transitive io.rankwire;

    exports io.rankwire.gloo;

    provides io.rankwire.internal.backend.Backend with
            io.rankwire.gloo.internal.GlooBackend;
}
