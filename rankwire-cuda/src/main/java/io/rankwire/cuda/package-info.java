/** The services through which the core finds CUDA and NCCL. */
package io.rankwire.cuda;
