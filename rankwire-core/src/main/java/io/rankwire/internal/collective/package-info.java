/** The collective algorithms, written as rounds of the engine's sends and receives. */
package io.rankwire.internal.collective;
