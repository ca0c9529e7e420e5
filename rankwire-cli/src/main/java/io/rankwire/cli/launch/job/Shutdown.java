package io.rankwire.cli.launch.job;

import java.time.Duration;
import java.util.Set;

/**
 * How a job is ended from outside.
 *
 * @param signals those that end it, by names such as {@code TERM}
 * @param timeout how long the ranks then have
 */
public record Shutdown(Set<String> signals, Duration timeout) {}
