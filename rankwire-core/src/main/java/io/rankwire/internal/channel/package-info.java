/** A peer as the layers above see it: the verbs that it understands, and Rankwire's own frames for them. */
package io.rankwire.internal.channel;
