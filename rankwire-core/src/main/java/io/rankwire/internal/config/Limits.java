package io.rankwire.internal.config;

/** The options that an engine obeys. */
public record Limits(long timeoutNanos, long heartbeatTimeoutNanos, long budgetBytes, boolean throwsOnDeadlock) {}
