/** What the user asked to run, and where: the checked flags of {@code rankwire run}. */
@NullMarked
package io.rankwire.cli.launch.job;

import org.jspecify.annotations.NullMarked;
