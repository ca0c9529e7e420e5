/** The contract, clause by clause, through the public API alone and on every transport. */
package io.rankwire.contract;
