/** What a backend in another module implements, and how one is found. */
package io.rankwire.internal.backend;
