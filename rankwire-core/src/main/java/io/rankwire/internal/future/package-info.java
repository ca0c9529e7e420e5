/** The futures of requests, and the threads that run their callbacks. */
package io.rankwire.internal.future;
