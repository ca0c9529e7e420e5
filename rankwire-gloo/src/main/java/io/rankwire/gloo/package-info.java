/** What a PyTorch job has beyond {@link io.rankwire.ProcessGroup}. Joining one needs only the option {@code backend}. */
package io.rankwire.gloo;
