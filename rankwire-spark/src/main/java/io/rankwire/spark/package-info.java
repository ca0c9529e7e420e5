/** Process groups in Spark's barrier stages. Start at {@link io.rankwire.spark.RankwireSpark}. */
@NullMarked
package io.rankwire.spark;

import org.jspecify.annotations.NullMarked;
