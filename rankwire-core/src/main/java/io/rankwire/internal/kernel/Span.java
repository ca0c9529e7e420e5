package io.rankwire.internal.kernel;

import java.lang.foreign.MemorySegment;

/** Memory from an offset on. Unlike a slice it is not checked, and so costs the compiler little; each copy checks its own bounds. */
public record Span(MemorySegment memory, long offset) {}
