/** Moves by NCCL. */
package io.rankwire.cuda.nccl;
