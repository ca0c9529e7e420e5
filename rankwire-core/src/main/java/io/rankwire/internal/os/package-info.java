/** What Rankwire asks of the operating system beyond the JDK: shared files, file locks, and facts from {@code /proc}. */
package io.rankwire.internal.os;
