/** What every backend's start-up has: the rank's place, the deadline, the job's store, and the resources to close. */
package io.rankwire.internal.bootstrap.startup;
