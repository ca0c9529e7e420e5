package io.rankwire.testing;

import io.rankwire.RankProgram;
import java.io.Serializable;

/**
 * What each rank of a test runs. It is shipped to other JVMs, so it may capture only serializable values and may call no
 * instance method of the test. Its world is closed for it when it returns.
 */
@FunctionalInterface
public interface Scenario extends RankProgram, Serializable {}
