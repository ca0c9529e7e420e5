package io.rankwire.internal.store;

/** The sizes that every store accepts. The first three are those of PyTorch's default server. */
public final class StoreLimits {
    /** A key as it travels, with its leading slash. */
    public static final int KEY_BYTES = 8192;

    public static final int VALUE_BYTES = 8 << 20;
    public static final int KEYS_PER_REQUEST = 131_072;

    /** All the keys and values of one request. */
    public static final int REQUEST_BYTES = 64 << 20;

    /** The keys in a server's answer to a listing. */
    public static final int LISTED_KEYS = 1 << 24;

    private StoreLimits() {}
}
