/** One pair of processes, at any time: listen, dial, prove the token, encrypt, and choose a transport. */
package io.rankwire.internal.connect;
