package io.rankwire.internal.tls;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.GatheringByteChannel;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 over another channel. It blocks only if that one does. After the {@link #handshake}, one thread may read while
 * another writes.
 *
 * <p>A selector does not see the bytes that wait here. So read on while {@link #hasBufferedInput}, and after a write call
 * {@link #flush} until it returns true. An exception from a buffer's memory breaks the connection, so pass none that can
 * vanish.
 *
 * <p>The end of the connection is not announced or authenticated. Every protocol above this knows where its messages end,
 * and takes an early end for a loss.
 */
public final class TlsChannel implements ByteChannel, GatheringByteChannel {
    /** A type, a version and a big-endian length. */
    private static final int HEADER_BYTES = 5;

    private static final int LENGTH_OFFSET = 3;
    private static final int BINDING_BYTES = 32;

    /** Several times a client's handshake and proof. The engine queues an answer to each key update that it is sent. */
    private static final int UNPROVED_BYTES = 4 << 10;

    private final SSLEngine engine;
    private final int recordBytes;
    private ByteChannel wire;

    /** How far each buffer of records may grow, once it has been full. */
    private int batchBytes;

    // Between calls, each buffer's remaining bytes are those that wait. They are arrays, which the JDK's AES-GCM
    // works on in place; it would copy native memory piece by piece.
    private ByteBuffer inbound;
    private ByteBuffer outbound;

    /** A decrypted record that did not fit the reader's buffer. */
    private ByteBuffer overflow = ByteBuffer.allocate(0);

    private @Nullable SSLException rejection;

    /** How much more the peer may send. */
    private long allowedBytes;

    private TlsChannel(ByteChannel wire, boolean client) throws IOException {
        this.wire = wire;
        try {
            this.engine = TlsEngines.create(client);
        } catch (SSLException e) {
            TlsSelfTest.afterFailure(client);
            throw e;
        }
        this.recordBytes = engine.getSession().getPacketBufferSize();
        this.batchBytes = recordBytes;
        this.allowedBytes = client ? Long.MAX_VALUE : UNPROVED_BYTES;
        this.inbound = ByteBuffer.allocate(recordBytes).flip();
        this.outbound = ByteBuffer.allocate(recordBytes).flip();
    }

    public static TlsChannel client(ByteChannel wire) throws IOException {
        return new TlsChannel(wire, true);
    }

    /** Returns a server's end, which takes only a few kilobytes until {@link #onClientProved}. */
    public static TlsChannel server(ByteChannel wire) throws IOException {
        return new TlsChannel(wire, false);
    }

    public void onClientProved() {
        allowedBytes = Long.MAX_VALUE;
    }

    /** Goes on over another view of the same connection, and moves up to so many bytes with each of its calls. */
    public void moveTo(ByteChannel sameWire, int bytesPerCall) {
        wire = sameWire;
        batchBytes = Math.max(recordBytes, bytesPerCall);
    }

    /** Advances the handshake. If it returns false, wait for room if {@link #hasPendingOutput}, and otherwise for input. */
    public boolean handshake() throws IOException {
        try {
            return advanceHandshake();
        } catch (IOException e) {
            // The peer may also hang up on an offer that this runtime's policy has emptied.
            TlsSelfTest.afterFailure(engine.getUseClientMode());
            throw e;
        }
    }

    private boolean advanceHandshake() throws IOException {
        while (true) {
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> {
                    if (!flush()) {
                        return false;
                    }
                    encrypt(ByteBuffer.allocate(0));
                }
                case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
                    if (!flush()) {
                        return false;
                    }
                    int read = hasRecord() ? decrypt(overflow) : fill();
                    if (read < 0) {
                        throw new EOFException("the connection was closed");
                    }
                    if (read == 0) {
                        return false;
                    }
                }
                case FINISHED, NOT_HANDSHAKING -> {
                    return flush();
                }
            }
        }
    }

    /** Returns the channel binding of RFC 9266: bytes that the two ends of this session have, and no other session. */
    public byte[] binding() throws IOException {
        return ((ExtendedSSLSession) engine.getSession())
                .exportKeyingMaterialData("EXPORTER-Channel-Binding", new byte[0], BINDING_BYTES);
    }

    /** Reads the wire once, unless input is buffered. Only bytes whose record has passed its check reach the target. */
    @Override
    public int read(ByteBuffer target) throws IOException {
        if (rejection != null) {
            throw rejection;
        }
        if (!hasBufferedInput() && fill() < 0) {
            return -1;
        }
        int start = target.position();
        try {
            while (target.hasRemaining() && hasBufferedInput()) {
                if (overflow.hasRemaining()) {
                    int length = Math.min(overflow.remaining(), target.remaining());
                    target.put(overflow.array(), overflow.position(), length);
                    overflow.position(overflow.position() + length);
                } else if (target.remaining() >= nextRecordBytes()) {
                    decrypt(target);
                } else {
                    overflow = overflow.capacity() == 0 ? ByteBuffer.allocate(recordBytes) : overflow;
                    decrypt(overflow.clear());
                    overflow.flip();
                }
            }
        } catch (SSLException e) {
            rejection =
                    new SSLException("bytes were changed on their way over the network (" + e.getMessage() + ")", e);
            if (target.position() == start) {
                throw rejection;
            }
        }
        return target.position() - start;
    }

    /** Returns whether a read would have a result without anything more from the wire. */
    public boolean hasBufferedInput() {
        return overflow.hasRemaining() || hasRecord() || rejection != null;
    }

    /** Returns whether reading has ended because a record failed its check. */
    public boolean hasRejectedInput() {
        return rejection != null;
    }

    /** One that is too long counts, so that it is rejected. */
    private boolean hasRecord() {
        return inbound.remaining() >= HEADER_BYTES
                && (inbound.remaining() >= nextRecordBytes() || nextRecordBytes() > recordBytes);
    }

    private int nextRecordBytes() {
        return HEADER_BYTES + inbound.getChar(inbound.position() + LENGTH_OFFSET);
    }

    private int fill() throws IOException {
        if (inbound.limit() == inbound.capacity() && inbound.capacity() < batchBytes) {
            inbound = ByteBuffer.allocate(batchBytes).put(inbound);
        } else if (inbound.position() > 0) {
            inbound.compact();
        } else {
            inbound.position(inbound.limit()).limit(inbound.capacity());
        }
        try {
            return wire.read(inbound);
        } finally {
            inbound.flip();
        }
    }

    /** Takes one record, and returns its size. If it asks for a key update, the next write answers first. */
    private int decrypt(ByteBuffer target) throws SSLException {
        allowedBytes -= nextRecordBytes();
        if (nextRecordBytes() > recordBytes || allowedBytes < 0) {
            throw new SSLException("a record of " + nextRecordBytes() + " bytes");
        }
        SSLEngineResult result = engine.unwrap(inbound, target);
        if (result.getStatus() != SSLEngineResult.Status.OK || result.bytesConsumed() == 0) {
            throw new SSLException("a record with the result " + result.getStatus());
        }
        return result.bytesConsumed();
    }

    /** Takes bytes for as long as the wire takes their records. The last ones may be left for a {@link #flush}. */
    @Override
    public int write(ByteBuffer source) throws IOException {
        int start = source.position();
        while (flush() && source.hasRemaining()) {
            if (source.remaining() > recordBytes && outbound.capacity() < batchBytes) {
                outbound = ByteBuffer.allocate(batchBytes).flip();
            }
            encrypt(source);
        }
        return source.position() - start;
    }

    @Override
    public long write(ByteBuffer[] sources) throws IOException {
        return write(sources, 0, sources.length);
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        long written = 0;
        for (int i = offset; i < offset + length && (i == offset || !sources[i - 1].hasRemaining()); i++) {
            written += write(sources[i]);
        }
        return written;
    }

    /** Fills the empty outbound buffer with records: the engine's own first, if it has any. */
    private void encrypt(ByteBuffer source) throws SSLException {
        outbound.clear();
        try {
            do {
                SSLEngineResult.Status status = engine.wrap(source, outbound).getStatus();
                if (status != SSLEngineResult.Status.OK) {
                    throw new SSLException("the TLS session has ended: " + status);
                }
            } while (source.hasRemaining() && outbound.remaining() >= recordBytes);
        } finally {
            outbound.flip();
        }
    }

    /** Writes the records that wait. Returns false if some are left. */
    public boolean flush() throws IOException {
        if (outbound.hasRemaining()) {
            wire.write(outbound);
        }
        return !outbound.hasRemaining();
    }

    public boolean hasPendingOutput() {
        return outbound.hasRemaining();
    }

    @Override
    public boolean isOpen() {
        return wire.isOpen();
    }

    @Override
    public void close() throws IOException {
        wire.close();
    }
}
