/** Moves between the GPUs of one host, by CUDA IPC. */
package io.rankwire.cuda.ipc;
