/** What a launcher's variables say: a process's rank, the name of its job, and where the job's store is. */
package io.rankwire.internal.bootstrap.placement;
