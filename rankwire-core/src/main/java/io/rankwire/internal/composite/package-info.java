/** The collectives that consist of others, with local work between them. */
package io.rankwire.internal.composite;
