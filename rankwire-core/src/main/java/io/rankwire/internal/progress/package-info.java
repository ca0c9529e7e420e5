/** Who advances a rank and when: the lock, the wait loop, the background thread, timers and wake-ups. */
package io.rankwire.internal.progress;
