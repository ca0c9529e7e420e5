package io.rankwire.internal.bootstrap.directory;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.connect.Token;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The job's store as the default backend uses it. One {@link Entry} says where rank 0 listens, and one for each
 * rank says who claims it; all else goes through rank 0. An entry that an earlier job left is harmless, because nothing answers to it.
 *
 * <p>An entry that this job's token did not sign is never dialled. It may be left over or planted, or come from a live
 * rank 0 with another token. To tell which, a rank copies it to a second key, and a live rank 0 that finds its entry
 * there publishes a new edition. See {@link EntryProbe}.
 */
public final class Directory {
    private final JobStore store;
    private final Token token;
    private final String key;
    private final String probeKey;
    private final String claimPrefix;

    public Directory(JobStore store, Startup startup, JobToken token) {
        this.store = store;
        this.token = new Token(token.secret());
        this.key = "rankwire/" + startup.slot() + "/rank0";
        this.probeKey = "rankwire/" + startup.slot() + "/probed";
        this.claimPrefix = "rankwire/" + startup.slot() + "/claim/";
    }

    /** Returns the entry's bytes, which are empty if there is none. */
    public byte[] entry() {
        return store.tryGet(key).orElse(new byte[0]);
    }

    public Optional<byte[]> awaitEntry(Duration limit) {
        return store.await(key, limit);
    }

    byte[] sign(Member leader, long edition) {
        return Entry.sign(leader, edition, key, token);
    }

    /** Returns the rank 0 in an entry, if this job's token signed it. */
    public Optional<Member> verify(byte[] entry) {
        return Entry.verify(entry, key, token);
    }

    /** Replaces the entry if it is still the expected one, and returns whether it was. */
    boolean replace(byte[] expected, byte[] entry) {
        return store.replace(key, expected, entry);
    }

    /** Returns the bytes of the claim on a member's rank, which are empty if there is none. */
    public byte[] claim(Member self) {
        return store.tryGet(claimKey(self)).orElse(new byte[0]);
    }

    /** Returns who has made a claim on a member's rank, if this job's token signed it. */
    public Optional<Member> verifyClaim(byte[] claim, Member self) {
        return Entry.verify(claim, claimKey(self), token);
    }

    /** Claims a member's rank if the last claim is still the expected one, and returns whether it was. */
    public boolean replaceClaim(byte[] expected, Member self) {
        return store.replace(claimKey(self), expected, Entry.sign(self, 0, claimKey(self), token));
    }

    public void setClaim(Member self) {
        store.set(List.of(claimKey(self)), Entry.sign(self, 0, claimKey(self), token));
    }

    /** A process of another job that comes to this store must not take a member's claim away. */
    private String claimKey(Member self) {
        return claimPrefix + Integer.toHexString(self.job().hashCode()) + "/" + self.rank();
    }

    /** Asks whoever published an entry for a sign of life. */
    void probe(byte[] entry) {
        store.set(List.of(probeKey), digest(entry));
    }

    boolean isProbed(byte[] entry) {
        return Arrays.equals(store.tryGet(probeKey).orElse(null), digest(entry));
    }

    /** A real entry starts with its signature, and a planted one may be of any size. */
    private static byte[] digest(byte[] entry) {
        return Arrays.copyOf(entry, Token.PROOF_BYTES);
    }
}
