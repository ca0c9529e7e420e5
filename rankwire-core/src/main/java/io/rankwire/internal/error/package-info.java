/** How an operation fails inside the library. */
package io.rankwire.internal.error;
