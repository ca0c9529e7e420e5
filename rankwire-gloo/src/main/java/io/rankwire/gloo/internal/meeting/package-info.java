/** How ranks find each other through PyTorch's store, and connect. */
package io.rankwire.gloo.internal.meeting;
