package io.rankwire.internal.memory.storage;

import io.rankwire.internal.error.Failure;
import org.jspecify.annotations.Nullable;

/**
 * An operation's hold on a byte range: for reading (a send) or for writing (a receive). The claim of a non-blocking receive
 * outlasts it until the program has seen that end, so that whether a tensor is in use never depends on timing.
 */
public final class Claim extends Range<Claim> {
    /** The operation behind a claim. Its methods are called with no lock held. */
    public interface Owner {
        /** Waits, for a program that wants to touch the bytes, until this no longer holds them. */
        void awaitRelease(long timeoutNanos);

        /** Returns the longest that a wait for it, or of its own for a tensor, takes. */
        long timeoutNanos();

        /** Releases a claim for reading now, by taking a private copy of what is still to be sent. */
        void detach();

        /** Describes the call, such as {@code irecv(float32[2], src=1, tag=0)}. */
        String describe();
    }

    /** {@link Storage#NONE} while it waits to be used again, so that it keeps no tensor. */
    Storage storage = Storage.NONE;

    final boolean writes;
    /** Whether the call that made it waits for the operation, and so sees its end. */
    final boolean blocking;

    /** Null once the operation has ended. Guarded by the storage's lock. */
    @Nullable
    Owner owner;

    // Set without the lock. The program orders its own calls, so a later one of them finds these set.
    boolean seen;
    boolean reported;

    /** The error of a receive that has failed. */
    @Nullable
    Failure error;

    /** Its place among the {@link Aliases}, if its storage has any. */
    Aliases.@Nullable Entry alias;

    /** That of a blocking call, which is kept for the next time that the claim is made. */
    Aliases.@Nullable Entry spareAlias;

    /** Whether it has been in the way of another call, which may then hold on to it or to its owner. */
    boolean isKnownToOthers;

    /** The same operation's claim on a second tensor, whose end the program sees with this one's. */
    private @Nullable Claim companion;

    /**
     * Creates one for {@link Storage#claim}.
     *
     * @param blocking whether the call waits for the operation, and so for a pending receive into the same bytes too
     */
    public Claim(boolean writes, boolean blocking) {
        super(0, 0);
        this.writes = writes;
        this.blocking = blocking;
    }

    void begin(Storage storage, Owner owner, Region region) {
        this.storage = storage;
        this.from = region.offset();
        this.to = region.end();
        this.footprint = region.footprint();
        this.owner = owner;
        seen = false;
        reported = false;
    }

    /** Returns whether a claim whose operation has succeeded is forgotten everywhere, so that it can be made again. */
    public boolean isReusable() {
        return storage.equals(Storage.NONE);
    }

    /** Gives it to another operation. Those who wait for the present one look again when that ends. */
    public void handTo(Owner heir) {
        storage.lock();
        owner = heir;
        storage.unlock();
    }

    /** Ends a claim whose operation wrote nothing and has no error to leave in the tensor. */
    public void release() {
        storage.end(this, null, false);
    }

    /** Ends a claim whose operation wrote the whole range. */
    public void succeed() {
        storage.end(this, null, true);
    }

    public void fail(Failure error, boolean wrote) {
        storage.end(this, writes ? error : null, wrote);
    }

    /** Records that the program knows that the operation has ended. */
    public void markSeen() {
        seen = true;
        if (alias != null) {
            Aliases.onSeen(this);
        }
        if (companion != null && !companion.seen) {
            companion.markSeen();
        }
    }

    /** Returns whether the program knows that the operation has ended, and how. */
    boolean isSettled() {
        return seen && (error == null || reported);
    }

    /** Records that the program has been given the operation's error. */
    public void markReported() {
        reported = true;
        if (companion != null && !companion.reported) {
            companion.markReported();
        }
    }

    public void setCompanion(Claim other) {
        companion = other;
        other.companion = this;
    }
}
