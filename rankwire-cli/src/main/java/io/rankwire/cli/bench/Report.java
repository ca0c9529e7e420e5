package io.rankwire.cli.bench;

import java.util.List;

/** The results of a run, with rank 0's account of the set-up. */
record Report(Setup setup, List<Measurement> measurements) {}
