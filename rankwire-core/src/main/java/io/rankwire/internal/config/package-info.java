/** A rank's options and variables, and the job's token. */
package io.rankwire.internal.config;
