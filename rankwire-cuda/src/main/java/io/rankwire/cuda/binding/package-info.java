/** The calls into NVIDIA's libraries. */
package io.rankwire.cuda.binding;
