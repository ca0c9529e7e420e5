package io.rankwire;

/** One send or receive for {@link ProcessGroup#batch}. It only describes the operation, so it may be used again. */
public final class P2POp {
    final boolean isSend;
    final Tensor tensor;
    final int peer;
    final int tag;

    private P2POp(boolean isSend, Tensor tensor, int peer, int tag) {
        this.isSend = isSend;
        this.tensor = Arguments.present(tensor, "the tensor");
        this.peer = peer;
        this.tag = tag;
    }

    /** Describes {@link ProcessGroup#isend(Tensor, int, int)}. */
    public static P2POp send(Tensor t, int dst, int tag) {
        return new P2POp(true, t, dst, tag);
    }

    /** Describes a send with tag 0. */
    public static P2POp send(Tensor t, int dst) {
        return send(t, dst, 0);
    }

    /** Describes {@link ProcessGroup#irecv(Tensor, int, int)}. */
    public static P2POp recv(Tensor t, int src, int tag) {
        return new P2POp(false, t, src, tag);
    }

    /** Describes a receive with tag 0. */
    public static P2POp recv(Tensor t, int src) {
        return recv(t, src, 0);
    }

    @Override
    public String toString() {
        return (isSend ? "send(" : "recv(") + tensor + (isSend ? ", dst=" : ", src=") + peer + ", tag=" + tag + ")";
    }
}
