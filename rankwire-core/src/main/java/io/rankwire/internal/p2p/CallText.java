package io.rankwire.internal.p2p;

import io.rankwire.internal.diagnose.Words;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Words a call for errors, reports, traces and {@code rankwire inspect}. A rank among the arguments is the group's, as the program
 * gave it, and its world rank follows if that differs.
 *
 * <pre>
 *   isend(float64[1,15], dst=1, tag=0) in group [0,2] (dst is world rank 2)
 *   reduce(float32[4], SUM, root=1) in group "loss" [0,2] (collective #3, root is world rank 2)
 * </pre>
 */
public final class CallText {
    private CallText() {}

    static String send(Communicator group, boolean blocking, String tensor, int worldRank, int tag) {
        return message(group, blocking ? "send" : "isend", tensor, "dst", worldRank, tag);
    }

    /** The tensor is empty for a call that takes none. The rank and the tag may be wildcards. */
    static String receive(Communicator group, String method, String tensor, int worldRank, int tag) {
        return message(group, method, tensor, "src", worldRank, tag);
    }

    private static String message(
            Communicator group, String method, String tensor, String role, int worldRank, int tag) {
        boolean any = worldRank == Receive.ANY;
        String arguments = (tensor.isEmpty() ? "" : tensor + ", ") + role + "="
                + (any ? "ANY_SOURCE" : group.rankOf(worldRank)) + ", tag=" + (tag == Receive.ANY ? "ANY_TAG" : tag);
        return call(group, method, arguments, any ? "" : inWorld(group, role, group.rankOf(worldRank)));
    }

    /** The number is 0 for one that has not begun. */
    public static String collective(Communicator group, Signature signature, boolean blocking, long number) {
        return call(
                group,
                signature.method() + (blocking ? "" : "Async"),
                signature.arguments(),
                number == 0 ? "" : signature.series() + " #" + number,
                signature.root() == Signature.NO_ROOT ? "" : inWorld(group, "root", signature.root()));
    }

    /** Returns a name that is the same on every rank, such as {@code barrier (collective #3 of the world)}. */
    public static String name(Communicator group, Signature signature, long number) {
        return signature.method() + " (" + signature.series() + " #" + number + " of " + group.label() + ")";
    }

    /** Names some of a group's ranks, such as {@code ranks 0 and 1 (world ranks 2 and 5)}. */
    public static String ranks(Communicator group, Collection<Integer> members) {
        boolean alike = members.stream().allMatch(member -> group.worldRank(member) == member);
        List<Integer> inWorld = members.stream().map(group::worldRank).toList();
        return Words.ranks(members) + (alike ? "" : " (world " + Words.ranks(inWorld) + ")");
    }

    private static String inWorld(Communicator group, String role, int member) {
        return group.worldRank(member) == member ? "" : role + " is world rank " + group.worldRank(member);
    }

    private static String call(Communicator group, String method, String arguments, String... remarks) {
        String remark = Arrays.stream(remarks).filter(text -> !text.isEmpty()).collect(Collectors.joining(", "));
        return method + "(" + arguments + ")" + group.suffix() + (remark.isEmpty() ? "" : " (" + remark + ")");
    }
}
