package io.rankwire.internal.diagnose;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;

/** A {@link Snapshot} as bytes: its components in order. */
public final class SnapshotCodec {
    private SnapshotCodec() {}

    public static Encoder write(Encoder out, Snapshot snapshot) {
        return out.putInt(snapshot.rank())
                .putEnum(snapshot.state())
                .putLong(snapshot.epoch())
                .putLong(snapshot.quietMillis())
                .putList(snapshot.blockers(), out::putInt)
                .putList(
                        snapshot.calls(),
                        call -> out.putText(call.text())
                                .putText(call.site())
                                .putText(call.thread())
                                .putLong(call.waitedMillis())
                                .putText(call.collective()))
                .putList(
                        snapshot.collectives(),
                        pending -> out.putText(pending.name()).putList(pending.blockers(), out::putInt))
                .putList(snapshot.others(), out::putText)
                .putLong(snapshot.heldCount())
                .putList(snapshot.held(), held -> out.putInt(held.source()).putText(held.text()))
                .putList(snapshot.hints(), out::putText)
                .putList(
                        snapshot.peers(),
                        traffic -> out.putInt(traffic.peer())
                                .putText(traffic.transport())
                                .putLong(traffic.framesSent())
                                .putLong(traffic.framesReceived())
                                .putLong(traffic.bytesSent())
                                .putLong(traffic.bytesReceived())
                                .putBoolean(traffic.busy())
                                .putText(traffic.departure()))
                .putList(snapshot.recent(), out::putText);
    }

    public static Snapshot read(Decoder in) {
        return new Snapshot(
                in.getInt(),
                in.getEnum(Snapshot.State.class),
                in.getLong(),
                in.getLong(),
                in.getList(in::getInt),
                in.getList(
                        () -> new Snapshot.Call(in.getText(), in.getText(), in.getText(), in.getLong(), in.getText())),
                in.getList(() -> new Snapshot.Pending(in.getText(), in.getList(in::getInt))),
                in.getList(in::getText),
                in.getLong(),
                in.getList(() -> new Snapshot.Held(in.getInt(), in.getText())),
                in.getList(in::getText),
                in.getList(() -> new Snapshot.Traffic(
                        in.getInt(),
                        in.getText(),
                        in.getLong(),
                        in.getLong(),
                        in.getLong(),
                        in.getLong(),
                        in.getBoolean(),
                        in.getText())),
                in.getList(in::getText));
    }
}
