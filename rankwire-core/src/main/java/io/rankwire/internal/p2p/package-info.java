/** Groups, matching, the unexpected queue, credit and requests. Unless a class says otherwise, the engine's lock guards it. */
package io.rankwire.internal.p2p;
