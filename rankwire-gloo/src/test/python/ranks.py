"""The PyTorch ranks of the mixed jobs.

Each scenario has a twin of the same name in JavaRank, or in the class that it names.
"""

import ctypes
import os
import pickle
import signal
import sys
import time
import zlib
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

SIZES = [0, 1, 7, 2049, 65_537, 3_000_001]
LARGE = 16 << 20


def run(scenario):
    global rank, size, folder
    rank, size, folder = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), Path(os.environ["JOB_FOLDER"])
    torch.set_num_threads(1)
    where = {"init_method": os.environ.get("RANKWIRE_INIT_METHOD")}
    if "OWN_STORE" in os.environ:
        where = {"store": dist.TCPStore("127.0.0.1", int(os.environ["MASTER_PORT"]), size, rank == 0)}
    if os.environ.get("LATE_RANK") == str(rank):
        time.sleep(3)
    dist.init_process_group("gloo", rank=rank, world_size=size, timeout=timedelta(seconds=40), **where)
    globals()[scenario]()
    dist.destroy_process_group()
    print("@@passed", flush=True)


def give(cue):
    (folder / cue).touch()


def wait_for(cue):
    while not (folder / cue).exists():
        time.sleep(0.01)


def ramp(count, start):
    return torch.arange(start, start + count, dtype=torch.int32)


def expect(count, start, src, tag, group=None):
    t = torch.full([count], -1, dtype=torch.int32)
    sender = dist.recv(t, src, group=group, tag=tag)
    assert torch.equal(t, ramp(count, start)), (count, start, src, tag, t)
    return sender


@contextmanager
def loses_peer():
    try:
        yield
    except RuntimeError as e:
        assert "imed out" not in str(e), e
    else:
        raise AssertionError("the call succeeded")


def collectives():
    """Runs the cases that CollectiveCase describes, and prints a checksum of each result."""
    noise = {}
    for number, line in enumerate((folder.parent / "cases").read_text().splitlines()):
        kind, dtype, source, op, root, count = line.split()
        root, count = int(root) % size, int(count)
        if source not in noise:
            noise[source] = torch.frombuffer(
                bytearray((folder.parent / source).read_bytes()), dtype=getattr(torch, dtype)
            )

        def values(n, source=source, number=number):
            return noise[source][number + 1009 * rank :][:n].clone()

        op = getattr(dist.ReduceOp, op)
        t, whole = values(count), values(size * count)
        if kind == "broadcast":
            dist.broadcast(t, root)
        elif kind == "allReduce":
            dist.all_reduce(t, op)
        elif kind == "reduce":
            dist.reduce(t, root, op)
            t = t if rank == root else values(count)
        elif kind == "reduceScatter":
            dist.reduce_scatter_tensor(t, whole, op)
        elif kind == "allGather":
            dist.all_gather_into_tensor(whole, t)
            t = whole
        elif kind == "gather":
            parts = [values(count) for _ in range(size)]
            dist.gather(t, parts if rank == root else None, root)
            t = torch.cat(parts) if rank == root else t
        elif kind == "scatter":
            dist.scatter(t, list(whole.view(size, count)) if rank == root else None, root)
        elif kind == "allToAll":
            t = torch.empty_like(whole)
            dist.all_to_all_single(t, whole)
        elif kind == "unevenAllToAll":
            receives = [count * ((2 * other + rank) % 3) // 2 for other in range(size)]
            sends = [count * ((2 * rank + other) % 3) // 2 for other in range(size)]
            t = values(sum(receives))
            dist.all_to_all_single(t, values(sum(sends)), receives, sends)
        else:
            dist.barrier()
        checksum = zlib.crc32(ctypes.string_at(t.data_ptr(), t.numel() * t.element_size())) if t.numel() else 0
        print("case", number, line, checksum)
    sys.stdout.flush()


def composed():
    dist.monitored_barrier()
    objects = [None] * size
    dist.all_gather_object(objects, "x" * rank)
    assert objects == ["x" * other for other in range(size)], objects
    for root in range(size):
        objects = ["y" * root if rank == root else None]
        dist.broadcast_object_list(objects, root)
        assert objects == ["y" * root], objects
    own = torch.empty(5, dtype=torch.int32)
    dist.reduce_scatter(own, [ramp(5, 10 * part) for part in range(size)])
    assert torch.equal(own, size * ramp(5, 10 * rank)), own
    dist.monitored_barrier()
    parts = [torch.empty(3, dtype=torch.int32) for _ in range(size)]
    dist.all_to_all(parts, [ramp(3, 100 * rank + other) for other in range(size)])
    assert all(torch.equal(part, ramp(3, 100 * other + rank)) for other, part in enumerate(parts)), parts
    sums = [ramp(count, 0) for count in SIZES]
    for work in [dist.all_reduce(t, async_op=True) for t in sums]:
        work.wait()
    assert all(torch.equal(t, size * ramp(t.numel(), 0)) for t in sums)


def strings():
    for protocol in range(6):
        dist.distributed_c10d._pickler = lambda file, protocol=protocol: pickle.Pickler(file, protocol)
        for text in ["", "8 bytes.", "ż\\u0041\n\0$1é\U0001f600", "é" * 200, "世" * 70_000]:
            objects = [None] * size
            dist.all_gather_object(objects, text + "1")
            assert objects == [text + str(other) for other in range(size)], objects
            broadcast, received = [None], [None]
            dist.broadcast_object_list(broadcast, 0)
            dist.broadcast_object_list([text], 1)
            dist.recv_object_list(received, 0)
            dist.send_object_list([text], 0)
            assert broadcast == received == [text], (broadcast, received)
    for other in [7, b"bytes", ("a",), Path("a"), "\ud800"]:
        dist.broadcast_object_list([other], 1)
    dist.all_gather_object([None] * size, None)
    dist.send_object_list([7], 0)
    dist.send_object_list(["a", "b"], 0)
    dist.send(torch.frombuffer(bytearray(b"8 bytes."), dtype=torch.uint8), 0)
    for tag in [3, 0]:
        utf8 = torch.empty(7, dtype=torch.uint8)
        dist.recv(utf8, 0, tag=tag)
        assert bytes(utf8.tolist()).decode() == "żółw", utf8


def messages():
    peer = 1 - rank
    for tag, count in enumerate(2 * SIZES):
        expect(count, tag, peer, tag)
        dist.send(ramp(count, tag + 1), peer, tag=tag)

    sends = [dist.isend(ramp(count, 1), peer, tag=2**31 - 1 - tag) for tag, count in enumerate(SIZES)]
    for tag, count in reversed(list(enumerate(SIZES))):
        expect(count, 2, peer, 2**31 - 1 - tag)
    for send in sends:
        send.wait()

    received = [torch.empty(count, dtype=torch.int32) for count in 3 * SIZES]
    ops = [dist.P2POp(dist.isend, ramp(count, i), peer) for i, count in enumerate(3 * SIZES)]
    for work in dist.batch_isend_irecv(ops + [dist.P2POp(dist.irecv, t, peer) for t in received]):
        work.wait()
    assert all(torch.equal(t, ramp(t.numel(), i)) for i, t in enumerate(received))

    assert expect(3, 5, None, 7) == peer
    dist.send(ramp(6, 0).view(2, 3), peer, tag=8)
    dist.send(torch.frombuffer(bytearray("żółw".encode()), dtype=torch.uint8), peer, tag=9)


def mistakes():
    peer = 1 - rank
    for count in [4, LARGE // 4]:
        for _ in range(4):
            dist.send(ramp(count, 0), peer, tag=1)
        dist.send(ramp(count, 1), peer, tag=1)
        expect(count, 2, peer, 2)

    wait_for("cancelled")
    dist.send(ramp(LARGE // 4, 3), peer, tag=3)
    give("sent")

    wait_for("interrupted")
    expect(2, 5, peer, 4)

    wait_for("vanished")
    expect(10_000, 6, peer, 5)

    group = dist.new_group([0, 1])
    with loses_peer():
        dist.all_reduce(ramp(8, 0), group=group)
    dist.barrier()


def javaRanksDisagree():
    for _ in range(6):
        group = dist.new_group(list(range(size)))
        work = dist.all_reduce(ramp(6, rank), group=group, async_op=True)
        dist.barrier()
        with loses_peer():
            work.wait()


def pythonDisagrees():
    for call, tensor, argument in [
        (dist.broadcast, ramp(4, 0), rank),
        (dist.broadcast, ramp(4, 0), rank),
        (dist.broadcast, ramp(4, 0), 1 - rank),
        (dist.all_reduce, ramp(2, 0), dist.ReduceOp.SUM),
        (dist.all_reduce, torch.zeros(2), dist.ReduceOp.AVG),
    ]:
        work = call(tensor, argument, group=dist.new_group([0, 1]), async_op=True)
        dist.barrier()
        # A root's send ends once the Java rank has buffered it.
        with suppress(RuntimeError):
            work.wait()
    group = dist.new_group([0, 1])
    wait_for("returned")
    with loses_peer():
        dist.all_reduce(ramp(4, 0), group=group)


def groups():
    made = [(members, dist.new_group(members)) for members in [[0, 1], [1], [1, 2], [0, 2], [0, 1], list(range(size))]]
    for members, group in made:
        if rank in members:
            t = ramp(3, rank)
            dist.all_reduce(t, group=group)
            assert t[0] == sum(members), (members, t)
    pairs = [
        (number, members, group)
        for number, (members, group) in enumerate(made)
        if rank in members and len(members) == 2
    ]
    sends = [
        dist.isend(ramp(9, number), sum(members) - rank, group, tag)
        for number, members, group in pairs
        for tag in (0, 1)
    ]
    for number, members, group in reversed(pairs):
        for tag in (1, 0):
            expect(9, number, sum(members) - rank, tag, group)
    for send in sends:
        send.wait()
    dist.barrier()


def nestedGroups():
    dist.new_group([0, 2])
    dist.barrier(dist.new_group([0, 1, 2]))


def anySource():
    for _ in range(20):
        dist.send(ramp(2, rank), 0)


def lateGroup():
    wait_for("closing")
    group = dist.new_group([1, 2])
    dist.barrier(group)


def javaLeaves():
    peer = 1 - rank
    group = dist.new_group([0, 1])
    wait_for("closing")
    expect(LARGE // 4, 1, peer, 1, group)
    expect(3, 2, peer, 2)
    with loses_peer():
        expect(1, 0, peer, 3)


def pythonLeaves():
    dist.send(ramp(1000, 1), 1 - rank, tag=1)
    wait_for("posted")


def javaDies():
    dist.barrier()
    dist.send(ramp(1, 0), 0)
    work = dist.all_reduce(ramp(1000, 0), async_op=True)
    with loses_peer():
        work.wait()


def pythonDies():
    dist.barrier()
    if rank == 2:
        wait_for("posted")
        print("@@passed", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    expect(2, 7, 1, 5)
    dist.send(ramp(2, 8), 1, tag=5)


def halfSent():
    t = torch.empty(LARGE, dtype=torch.int32)
    receive = dist.irecv(t, 1 - rank)
    dist.send(ramp(1, os.getpid()), 1 - rank)
    receive.wait()
    assert torch.equal(t, ramp(LARGE, 0))


def unreceived():
    dist.send(ramp(LARGE, 0), 1 - rank, tag=1)
    expect(2, 1, 1 - rank, 2)


def lookedAt():
    """Waits for a value and at a barrier, while the Java rank looks at both keys."""
    store = dist.TCPStore("127.0.0.1", int(os.environ["MASTER_PORT"]))
    give("waiting")
    assert store.get("value") == b"set"
    store.barrier("barrier", 2)
    assert store.get("barrier") == b"2"
    dist.barrier()


if __name__ == "__main__":
    run(sys.argv[1])
