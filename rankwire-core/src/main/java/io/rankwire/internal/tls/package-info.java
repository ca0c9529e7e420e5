/** The JDK's TLS 1.3 as a channel. A job on one host loads none of these classes. */
package io.rankwire.internal.tls;
