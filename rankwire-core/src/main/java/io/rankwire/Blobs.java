package io.rankwire;

/** Reads the messages that stand for arrays of bytes. */
final class Blobs {
    private Blobs() {}

    static byte[] unpack(Message message, int rank) {
        try (Tensor tensor = message.tensor()) {
            if (tensor.dtype() != DType.INT8 && tensor.dtype() != DType.UINT8) {
                throw new MismatchException("rank " + rank + ": expected bytes, but the message from rank "
                        + message.source() + " with tag " + message.tag() + " is " + tensor.region()
                        + "; send it with sendBytes or sendString, or receive it with recvNew");
            }
            return tensor.toByteArray();
        }
    }
}
