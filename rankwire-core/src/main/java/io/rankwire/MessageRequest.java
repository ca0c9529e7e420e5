package io.rankwire;

/** A pending {@link ProcessGroup#irecvNew}. The status that its future gives is the {@link Message}. */
public interface MessageRequest extends Request {
    @Override
    Message await();
}
