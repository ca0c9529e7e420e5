/** The Java half of the Python package: what its calls do, and how a rank learns of Python's threads and signals. */
@NullMarked
package io.rankwire.python;

import org.jspecify.annotations.NullMarked;
