package io.rankwire.spark;

import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.encoders.AgnosticEncoders;
import org.apache.spark.sql.catalyst.encoders.ExpressionEncoder;

/**
 * Ends a stage as a dataset, whose results cross the shuffle as rows and so need not be serializable. This takes Catalyst's
 * classes, since a shuffle in Spark's public API for datasets keeps neither partition nor order.
 */
final class EncodedResults {
    private EncodedResults() {}

    static <R> Dataset<R> finish(JavaRDD<R> results, Encoder<R> encoder, SparkSession session) {
        ExpressionEncoder<R> expressions = encoder instanceof ExpressionEncoder<R> given
                ? given
                : ExpressionEncoder.apply(AgnosticEncoders.agnosticEncoderFor(encoder));
        // Each task gets its own copy of the serializer, which reuses one row.
        ExpressionEncoder.Serializer<R> serializer = expressions.createSerializer();
        JavaRDD<InternalRow> rows =
                results.map(result -> serializer.apply(result).copy());
        return ((org.apache.spark.sql.classic.SparkSession) session)
                .internalCreateDataFrame(
                        BarrierStage.finish(rows, /* ofDataset= */ true).rdd(), expressions.schema(), false)
                .as(encoder);
    }
}
