/**
 * Rankwire for the Deep Java Library: {@link io.rankwire.djl.NDTensor} passes arrays between ranks, and
 * {@link io.rankwire.djl.DistributedDataParallel} trains one model on all of them.
 */
@NullMarked
package io.rankwire.djl;

import org.jspecify.annotations.NullMarked;
