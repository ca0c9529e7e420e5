/**
 * Matching, requests, flow control and progress. {@link io.rankwire.internal.engine.Engine} is a state machine that never
 * blocks; unless a class says otherwise, the engine's lock guards its state.
 */
package io.rankwire.internal.engine;
