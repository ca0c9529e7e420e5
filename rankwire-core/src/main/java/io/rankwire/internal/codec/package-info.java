/** The encoding of the messages that are not frames: those of start-up, of inspection and of the search for a deadlock. */
package io.rankwire.internal.codec;
