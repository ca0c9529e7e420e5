/** How the ranks find out that they have all made the same call. */
package io.rankwire.internal.collective.agreement;
