package io.rankwire.internal.jit;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Has a method compiled by itself, and not again within each of its callers.
 *
 * <p>HotSpot would otherwise compile a whole call of the program as one unit, then each of its larger parts once more, and all of it anew
 * when the program turns to another kind of call. Where ranks fill the cores, that time is taken from them.
 *
 * <p>It suits the entry to a layer, a branch of a dispatch, and a wrapper around much of the JDK's code. It costs a nanosecond or two
 * for each call, and objects that are passed or returned can no longer be optimised away. The build applies it with {@link Padding}.
 */
@Retention(RetentionPolicy.CLASS)
@Target(ElementType.METHOD)
public @interface NotInlined {}
