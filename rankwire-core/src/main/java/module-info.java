import org.jspecify.annotations.NullMarked;

/** Rankwire: numbered processes that pass tensors to each other. Start at {@link io.rankwire}. */
@NullMarked
@SuppressWarnings("module") // The backends are compiled later.
module io.rankwire {
    requires static transitive org.jspecify;
    requires static java.logging;
    requires static jdk.jfr;
    requires static jdk.management;

    exports io.rankwire;
    exports io.rankwire.store;
    exports io.rankwire.internal.backend to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.bootstrap to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.collective to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.device to
            io.rankwire.cuda;
    exports io.rankwire.internal.diagnose to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.channel to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.collective.agreement to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.p2p to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.protocol to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.error to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.os to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.progress to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.type to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.store.server to
            io.rankwire.gloo;
    exports io.rankwire.internal.store.wire to
            io.rankwire.gloo;
    exports io.rankwire.internal.kernel to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.memory to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.memory.allocation to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.memory.storage to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.bootstrap.placement to
            io.rankwire.gloo;
    exports io.rankwire.internal.bootstrap.startup to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.codec to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.config to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.connect to
            io.rankwire.gloo;
    exports io.rankwire.internal.runtime to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.transport to
            io.rankwire.cuda,
            io.rankwire.gloo;
    exports io.rankwire.internal.transport.local to
            io.rankwire.gloo;
    exports io.rankwire.internal.transport.tcp to
            io.rankwire.gloo;

    uses io.rankwire.internal.backend.Backend;
    uses io.rankwire.internal.device.DeviceProvider;
}
