/** How a collective runs: as rounds of sends and receives, which fail together on every rank. */
package io.rankwire.internal.collective;
