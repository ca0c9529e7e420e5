/** The default backend's algorithms, and the table that picks one. */
package io.rankwire.internal.collective.algorithm;
