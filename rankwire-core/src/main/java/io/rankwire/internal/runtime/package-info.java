/** One rank's world: builds its parts, and closes them in order. */
package io.rankwire.internal.runtime;
