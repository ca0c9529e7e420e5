/** The backend, which puts the meeting, the wire and the schedules together. */
package io.rankwire.gloo.internal;
