package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Roll;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of an attempt to join a world of several processes.
 *
 * @param members the table of ranks
 * @param roll null unless the world is to succeed another
 */
public record Joined(
        Membership membership,
        List<Member> members,
        @Nullable Roll roll) {}
