package io.rankwire.internal.runtime;

import io.rankwire.internal.diagnose.VirtualThreads;

/** A JVM that is one rank: a program's own {@code main}, or a framework's process. Its exit closes the world. */
final class ProcessEmbedder extends JavaEmbedder {
    private final boolean ownsExitCode;

    /** A framework's exit code is not this library's to change, even if messages are lost. */
    ProcessEmbedder(boolean ownsExitCode) {
        this.ownsExitCode = ownsExitCode;
    }

    @Override
    public void adopt(World world) {
        watch(VirtualThreads.all());
        ExitHook.add(world, ownsExitCode);
        world.afterEnd(() -> ExitHook.remove(world));
    }

    @Override
    public boolean spansProcess() {
        return true;
    }

    @Override
    boolean mayAct(Thread thread) {
        return true;
    }
}
