package io.rankwire;

/** A message that was received into a new tensor. Programs do not implement this interface. */
public interface Message extends Status {
    /** Returns the tensor, which has the sender's dtype and shape and belongs to the receiver. */
    Tensor tensor();
}
