/** How the ranks of the default backend find rank 0, by one signed entry in the job's store. */
package io.rankwire.internal.bootstrap.directory;
