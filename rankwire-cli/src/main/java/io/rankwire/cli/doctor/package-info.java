/** Tries what this machine lets a rank do. */
@NullMarked
package io.rankwire.cli.doctor;

import org.jspecify.annotations.NullMarked;
