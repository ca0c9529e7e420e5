package io.rankwire.cli.launch.job;

/**
 * The rank that runs under a debugger.
 *
 * @param port where a Java rank waits for the debugger, on loopback; 0 for a free one
 */
public record Debugging(int rank, int port) {}
