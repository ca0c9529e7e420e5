import gc
import queue
import sys
import threading
import time
import weakref
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from ranks import on_ranks

import rankwire

DTYPES = [
    getattr(torch, name)
    for name in """float32 float64 float16 bfloat16 int8 uint8 int16 int32 int64 bool uint16 uint32 uint64 complex64
    complex128 float8_e4m3fn float8_e5m2""".split()
]


def neighbours():
    return (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3


def pattern(rank, count, dtype=torch.float32):
    return ((torch.arange(count) + rank) % 13).to(dtype)


@pytest.mark.parametrize("count", [0, 5, 100_001])
@on_ranks
def test_every_dtype_arrives(count):
    after, before = neighbours()
    for dtype in DTYPES:
        got = torch.empty(count, dtype=dtype)
        sent = dist.isend(pattern(dist.get_rank(), count, dtype), after)
        assert dist.recv(got, before) == before
        sent.wait()
        assert got.tolist() == pattern(before, count, dtype).tolist(), dtype


@on_ranks
def test_views_are_sent_and_received_by_their_elements():
    after, before = neighbours()
    grid = pattern(dist.get_rank(), 20).view(4, 5)
    sends = [dist.isend(grid.t(), after), dist.isend(grid[:, 1], after), dist.isend(torch._neg_view(grid), after)]
    got, negated = torch.zeros(4, 5), torch.zeros(4, 5)
    dist.recv(got.t(), before)
    dist.irecv(got[:, 4], before).wait()
    dist.recv(negated, before)
    expected = pattern(before, 20).view(4, 5)
    assert torch.equal(negated, -expected)
    expected[:, 4] = expected[:, 1]
    assert torch.equal(got, expected)
    for send in sends:
        send.wait()


@on_ranks
def test_large_views_travel_without_a_copy_and_columns_arrive_side_by_side():
    after, before = neighbours()
    grid, got = torch.full([1 << 12, 1 << 11], dist.get_rank() + 1.0), torch.zeros(1 << 12, 1 << 11)
    with torch.profiler.profile(profile_memory=True) as profile:
        works = [dist.irecv(got[:, first::2], before, tag=first) for first in (0, 1)]
        for first in (1, 0):
            dist.send(grid[:, first::2], after, tag=first)
        for work in works:
            work.wait()
    assert sum(max(0, event.cpu_memory_usage) for event in profile.events()) < 1 << 16
    assert got.eq(before + 1).all()
    for overlapping in (torch.zeros(1).expand(4), torch.zeros(9).unfold(0, 3, 2), got.as_strided((2, 2), (9, 9))):
        with pytest.raises(ValueError, match="its elements overlap"):
            dist.irecv(overlapping, before)


@on_ranks
def test_recv_new_keeps_complex_and_8_bit_dtypes():
    after, before = neighbours()
    for dtype in (torch.complex64, torch.complex128, torch.float8_e4m3fn, torch.float8_e5m2):
        # dist.send would pass complex numbers as pairs of floats.
        dist.group.WORLD.send([pattern(dist.get_rank(), 6, dtype).view(2, 3).t()], after, 0).wait()
        got = rankwire.recv_new(before)
        assert (got.dtype, got.tolist()) == (dtype, pattern(before, 6, dtype).view(2, 3).t().tolist())


@on_ranks
def test_any_source_names_the_sender_in_a_subgroup():
    group = dist.new_group([1, 2])
    if dist.get_rank() == 1:
        assert dist.recv(torch.zeros(1), group=group, tag=3) == 2
    elif dist.get_rank() == 2:
        dist.send(torch.ones(1), 1, group=group, tag=3)


@on_ranks
def test_a_mismatch_fails_only_its_receive():
    if dist.get_rank() == 0:
        for tensor in (torch.ones(2, 3), torch.ones(6, dtype=torch.int32), torch.ones(3, 2)):
            dist.send(tensor, 1)
    elif dist.get_rank() == 1:
        got = torch.zeros(3, 2)
        with pytest.raises(rankwire.MismatchError, match=r"rank 1: recv\(float32\[3,2\].*float32\[2,3\]") as caught:
            dist.recv(got, 0)
        assert isinstance(caught.value, dist.DistError) and "java" not in str(caught.value)
        work = dist.irecv(got, 0)
        for _ in range(2):
            with pytest.raises(rankwire.MismatchError, match="int32"):
                work.wait()
        assert work.is_completed() and not work.is_success() and got.sum() == 0
        dist.recv(got, 0)
        assert got.sum() == 6


@on_ranks
def test_a_request_outlives_a_timed_wait():
    got = torch.zeros(1)
    work = dist.irecv(got, neighbours()[1])
    with pytest.raises(rankwire.WaitTimeoutError, match=r"irecv timed out after 0:00:00\.05"):
        work.wait(timedelta(milliseconds=50))
    assert not work.is_completed()
    dist.barrier()
    dist.send(torch.ones(1), neighbours()[0])
    while not work.is_completed():
        time.sleep(0.001)
    assert type(got) is torch.Tensor and got == 1 and work.wait()


@on_ranks
def test_several_threads_wait_for_one_request():
    after, before = neighbours()
    work, sources = dist.irecv(torch.zeros(1)), []
    threads = [threading.Thread(target=lambda: sources.append((work.wait(), work._source_rank()))) for _ in range(4)]
    for thread in threads:
        thread.start()
    dist.barrier()
    dist.send(torch.ones(1), after)
    for thread in threads:
        thread.join()
    assert sources == [(True, before)] * 4


@on_ranks
def test_a_futures_callback_runs_by_itself_and_may_communicate():
    after, before = neighbours()
    answered = threading.Event()
    future = dist.irecv(torch.zeros(1), before).get_future()
    stage = future.then(lambda done: dist.send(done.value()[0] + 1, before, tag=1)).then(lambda _: answered.set())
    dist.barrier()
    dist.send(torch.ones(1), after)
    assert answered.wait(30)
    answer = torch.zeros(1)
    dist.recv(answer, after, tag=1)
    assert answer == 2 and stage.wait() is None


@on_ranks
def test_a_callback_may_wait_for_other_futures_where_the_engine_cannot_see():
    after, before = neighbours()
    results = queue.SimpleQueue()

    def pass_on(_):
        dist.send(torch.full([1], 2.0), after, tag=1)
        results.put(
            torch.futures.wait_all([dist.irecv(torch.zeros(1), before, tag=tag).get_future() for tag in (1, 2)])
        )

    dist.irecv(torch.zeros(1), before).get_future().then(pass_on)
    dist.barrier()
    dist.send(torch.ones(1), after)
    time.sleep(0.1)
    dist.send(torch.full([1], 3.0), after, tag=2)
    assert [tensors[0].item() for tensors in results.get(timeout=30)] == [2, 3]


@on_ranks
def test_callbacks_that_sleep_or_wait_in_the_engine_run_in_turn():
    after, before = neighbours()
    order = queue.SimpleQueue()

    def slow(_):
        time.sleep(0.3)
        dist.recv(torch.zeros(1), before, tag=2)
        order.put("first")

    dist.irecv(torch.zeros(1), before).get_future().then(slow)
    dist.irecv(torch.zeros(1), before, tag=1).get_future().then(lambda _: order.put("second"))
    dist.barrier()
    for tag, pause in ((0, 0.1), (1, 0.5), (2, 0)):
        dist.send(torch.ones(1), after, tag=tag)
        time.sleep(pause)
    assert [order.get(timeout=30) for _ in range(2)] == ["first", "second"]


@on_ranks
def test_a_future_has_the_error_of_its_request():
    after, before = neighbours()
    future = dist.irecv(torch.zeros(1), before).get_future()
    recovered, ended = future.then(lambda _: "handled"), future.then(lambda _: sys.exit())
    dist.barrier()
    dist.send(torch.ones(2), after)
    assert recovered.wait() == "handled"
    with pytest.raises(RuntimeError, match="SystemExit"):
        ended.wait()
    with pytest.raises(rankwire.MismatchError):
        future.then(lambda done: done.value()).wait()
    with pytest.raises(rankwire.MismatchError):
        future.wait()


@on_ranks
def test_dropped_sends_keep_their_memory_and_then_let_go_of_it():
    after, before = neighbours()
    references, got = [], torch.zeros(1 << 20)
    for step in range(60):
        tensor = torch.full([1 << 20], float(step))
        references.append(weakref.ref(tensor))
        dist.isend(tensor, after)
        del tensor
        dist.recv(got, before)
        assert got.min() == got.max() == step
    gc.collect()
    assert sum(reference() is not None for reference in references) < 30


@on_ranks
def test_objects_arrive():
    if dist.get_rank() == 0:
        dist.send_object_list([{"a": torch.ones(2)}, "é"], 2)
    elif dist.get_rank() == 2:
        objects = [None, None]
        dist.recv_object_list(objects, 0)
        assert objects[0]["a"].tolist() == [1, 1] and objects[1] == "é"


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (300, 1000)])
@on_ranks
def test_recv_new_takes_the_senders_shape(shape):
    after, before = neighbours()
    sent = dist.isend(torch.full(shape, dist.get_rank(), dtype=torch.int16), after, tag=4)
    got = rankwire.recv_new(before, tag=4)
    sent.wait()
    assert got.dtype == torch.int16 and torch.equal(got, torch.full(shape, before))


@on_ranks
def test_shared_tensors_work_like_any():
    after, before = neighbours()
    tensor = rankwire.zeros(4, 100_000, dtype=torch.float64)
    assert tensor.shape == (4, 100_000) and not tensor.any()
    tensor[0] = dist.get_rank()
    sent = dist.isend(tensor[0], after)
    dist.recv(tensor[1], before)
    sent.wait()
    assert tensor.mean(1).tolist() == [dist.get_rank(), before, 0, 0]
    dist.all_reduce(tensor[:2])
    rows = tensor[:2]
    del tensor
    gc.collect()
    rankwire.empty((4, 100_000), dtype=torch.float64).fill_(9)
    assert rows.min() == rows.max() == 3


@on_ranks
def test_bad_arguments_name_the_rank_the_value_and_the_fix():
    rank, after = dist.get_rank(), neighbours()[0]
    with pytest.raises(ValueError, match=f"rank {rank}: isend: dst 7 is out of range; the world has the ranks 0 to 2"):
        dist.isend(torch.ones(1), 7)
    with pytest.raises(ValueError, match="tag -1 is negative"):
        dist.irecv(torch.ones(1), after, tag=-1)
    with pytest.raises(ValueError, match="4294967296 is out of range"):
        dist.isend(torch.ones(1), after, tag=1 << 32)
    for tag in (None, 1.0, 1 << 64):
        with pytest.raises(ValueError, match=f"rank {rank}: irecv: the tag is {tag} .* give whole numbers"):
            dist.irecv(torch.ones(1), after, tag=tag)
    with pytest.raises(ValueError, match=f"rank {rank}: isend: .* on meta.*CUDA"):
        dist.group.WORLD.send([torch.ones(1, device="meta")], after, 0)
    with pytest.raises(ValueError, match="its elements overlap"):
        dist.irecv(torch.ones(1).expand(3), after)
    freed = torch.ones(4)
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="has no memory"):
        dist.irecv(freed, after)
