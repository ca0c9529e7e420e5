/** The {@code rankwire} command: one class for each subcommand, listed in {@link io.rankwire.cli.Main}. */
@NullMarked
package io.rankwire.cli;

import org.jspecify.annotations.NullMarked;
