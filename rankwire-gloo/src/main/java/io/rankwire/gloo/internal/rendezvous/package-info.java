/** How ranks exchange addresses through PyTorch's store, and connect in each group. */
package io.rankwire.gloo.internal.rendezvous;
