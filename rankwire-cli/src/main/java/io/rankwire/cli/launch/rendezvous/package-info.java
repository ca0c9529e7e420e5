/** The store at which the ranks, and the launchers of several nodes, meet, and who may use it. */
@NullMarked
package io.rankwire.cli.launch.rendezvous;

import org.jspecify.annotations.NullMarked;
