package io.rankwire.internal.device;

/** Where some bytes start on a GPU. */
public record Place(DeviceMemory memory, long offset) {
    public long address() {
        return memory.address() + offset;
    }
}
