import contextlib
import gc
import os
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from ranks import all_succeed, fork_job, here, on_ranks
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

import rankwire

WAITS = {
    "recv": lambda source, group: dist.recv(torch.zeros(1), source, group),
    "read": lambda source, group: (dist.irecv(tensor := torch.zeros(1), source, group), tensor.sum()),
    "future": lambda source, group: dist.irecv(torch.zeros(1), source, group).get_future().then(print).wait(),
}


@pytest.mark.parametrize("wait", WAITS)
@on_ranks
def test_a_deadlock_shows_each_ranks_line(wait):
    group = dist.new_group()
    dist.barrier()
    start = time.monotonic()
    with pytest.raises(rankwire.DeadlockError) as caught:
        WAITS[wait]((dist.get_rank() + 1) % 3, group)
    assert time.monotonic() - start < 3
    assert str(caught.value).count(f"at test_failures.py:{WAITS[wait].__code__.co_firstlineno}") == 3
    assert "Cycle of waits: 0 -> 1 -> 2 -> 0" in str(caught.value)
    dist.barrier()
    dist.destroy_process_group(group)


def test_a_deadlock_in_a_functional_collective_shows_the_programs_line():
    def rank_body(rank, init):
        init()
        with pytest.raises(rankwire.DeadlockError) as caught:
            dist.recv(torch.zeros(1), 0) if rank else functional.all_reduce(torch.ones(2), "sum", dist.group.WORLD) + 1
        assert str(caught.value).count(f"at {here()}") == 2

    all_succeed(2, rank_body)


def test_a_skipped_backward_pass_is_a_deadlock_despite_idle_helpers():
    def rank_body(rank, init):
        init()
        model, batches = DistributedDataParallel(torch.nn.Linear(2, 2)), iter(DataLoader(range(9), num_workers=1))
        (queue := torch.multiprocessing.SimpleQueue()).put(torch.ones(1))
        assert queue.get() == 1
        with ThreadPoolExecutor() as pool, pytest.raises(rankwire.DeadlockError) as caught:
            loss = model(torch.ones(2) * pool.submit(next, batches).result()).sum()
            loss.backward() if rank == 0 else dist.recv(torch.zeros(1), 0)
        line = here()
        caught.match(rf"rank 0  wait for all_reduce\(float32\[6], SUM\) \(collective #\d+\)  at {line}")
        assert f"rank 1  recv(float32[1], src=0, tag=0)  at {line}" in str(caught.value)

    all_succeed(2, rank_body)


def test_a_deadlock_of_threads_reaches_them():
    def rank_body(rank, init):
        init()
        caught = []

        def receive():
            with pytest.raises(rankwire.DeadlockError):
                dist.recv(torch.zeros(1), 1 - rank)
            caught.append(True)

        thread = threading.Thread(target=receive)
        thread.start()
        thread.join()
        assert caught

    all_succeed(2, rank_body)


@pytest.mark.parametrize("helper", ["timer", "alarm", "callback"])
def test_whatever_might_still_send_causes_no_alarm(helper):
    def rank_body(rank, init):
        init()

        def send(*_):
            dist.send(torch.ones(1), 1)

        if rank == 0 and helper == "timer":
            threading.Timer(1.6, send).start()
        elif rank == 0 and helper == "alarm":
            signal.signal(signal.SIGALRM, send)
            signal.setitimer(signal.ITIMER_REAL, 1.6)
        elif rank == 0:
            dist.irecv(torch.zeros(1), 1, tag=1).get_future().then(lambda _: send(time.sleep(1.6)))
        elif helper == "callback":
            time.sleep(0.2)
            dist.send(torch.ones(1), 0, tag=1)
        dist.recv(torch.zeros(1), 1 - rank)
        if rank == 1:
            dist.send(torch.ones(1), 0)

    all_succeed(2, rank_body)


def test_a_slow_signal_handler_beside_a_second_wait_causes_no_alarm():
    def rank_body(rank, init):
        init()
        if rank == 1:
            dist.recv(torch.zeros(1), 0)
            dist.send(torch.ones(1), 0)
            return dist.send(torch.ones(1), 0)
        signal.signal(signal.SIGALRM, lambda *_: time.sleep(1.6) or dist.send(torch.ones(1), 1))
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        threading.Thread(target=dist.recv, args=(torch.zeros(1), 1)).start()
        dist.recv(torch.zeros(1), 1)

    all_succeed(2, rank_body)


def test_a_death_is_noticed_although_its_workers_live():
    def rank_body(rank, init):
        init()
        batches = iter(DataLoader(range(9), num_workers=1))
        assert next(batches) == 0
        dist.barrier()
        if rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        start = time.monotonic()
        with pytest.raises(rankwire.PeerLostError, match="rank 1 died") as caught:
            dist.recv(torch.zeros(1), 1)
        assert caught.value.rank == 1 and time.monotonic() - start < 2

    assert [rank.code for rank in fork_job(2, rank_body)] == [0, -signal.SIGKILL]


def test_ddp_raises_the_loss_of_a_rank():
    def rank_body(rank, init):
        init()
        model = DistributedDataParallel(torch.nn.Linear(2, 2))
        if rank == 0:
            with pytest.raises(rankwire.PeerLostError, match="rank 1"):
                model(torch.ones(2)).sum().backward()

    all_succeed(2, rank_body)


def test_a_childs_exit_delivers_what_it_sent_and_ends_its_collectives():
    def rank_body(rank, init):
        os.environ["RANKWIRE_UNMATCHED_BUDGET"] = "1MiB"
        init()
        if rank == 0:
            dist.isend(torch.ones(1 << 20), 1)
            dist.all_reduce(torch.ones(1), async_op=True)
            return
        time.sleep(0.3)
        dist.all_reduce(total := torch.ones(1))
        time.sleep(0.3)
        dist.recv(got := torch.zeros(1 << 20), 0)
        assert got.min() == 1 and total == 2

    assert all_succeed(2, rank_body) == ["", ""]


@pytest.mark.parametrize("future", ["none", "dropped", "looked at"])
def test_an_exit_fails_if_it_loses_a_message_unnoticed(future):
    def rank_body(rank, init):
        os.environ["RANKWIRE_UNMATCHED_BUDGET"] = "1MiB"
        init()
        if rank == 0:
            work = dist.isend(torch.ones(1 << 20), 1)
            sent = None if future == "none" else work.get_future()
        dist.barrier()
        while rank == 0 and sent and not sent.done():
            time.sleep(0.01)
        if rank == 0 and future == "looked at":
            with pytest.raises(rankwire.PeerLostError):
                sent.value()

    sender, receiver = fork_job(2, rank_body)
    if future == "looked at":
        assert (sender.code, sender.output) == (0, "")
        return
    assert (sender.code, receiver.code) == (1, 0)
    assert "ERROR: rank 0 closed with 1 sent message never received: isend(float32[1048576]" in sender.output


def test_destroying_raises_for_a_message_that_was_lost_in_a_subgroup():
    def rank_body(rank, init):
        os.environ["RANKWIRE_UNMATCHED_BUDGET"] = "1MiB"
        init()
        group = dist.new_group()
        work = dist.isend(torch.ones(1 << 20), 1, group=group) if rank == 0 else None
        dist.barrier()
        if rank == 0:
            while not work.is_completed():
                time.sleep(0.01)
            with pytest.raises(rankwire.RankwireError, match="never received"):
                dist.destroy_process_group()

    all_succeed(2, rank_body)


def test_a_send_that_was_lost_with_its_subgroup_does_not_keep_its_tensor():
    def rank_body(rank, init):
        os.environ["RANKWIRE_UNMATCHED_BUDGET"] = "1MiB"
        init()
        group, tensor = dist.new_group(), torch.ones(1 << 20)
        reference = weakref.ref(tensor)
        work = dist.isend(tensor, 1, group=group) if rank == 0 else None
        dist.barrier()
        while work is not None and not work.is_completed():
            time.sleep(0.01)
        del tensor, work
        with contextlib.suppress(rankwire.RankwireError):
            dist.destroy_process_group(group)
        gc.collect()
        assert reference() is None
        dist.barrier()
        with contextlib.suppress(rankwire.RankwireError):
            dist.destroy_process_group()

    all_succeed(2, rank_body)


def test_a_child_that_fails_waits_for_nobody_and_says_why():
    def rank_body(rank, init):
        init()
        dist.barrier()
        if rank == 0:
            dist.all_reduce(torch.ones(1), async_op=True)
            try:
                raise KeyError("loss")
            except KeyError:
                sys.exit(1)
        with pytest.raises(rankwire.PeerLostError, match=r"rank 0 aborted: (KeyError: 'loss'|SystemExit: 1)"):
            dist.recv(torch.zeros(1), 0)

    assert [rank.code for rank in fork_job(2, rank_body)] == [1, 0]


@pytest.mark.parametrize("rank", [0, 1])
def test_a_missing_rank_is_named(rank):
    def rank_body(_, init):
        with pytest.raises(rankwire.WaitTimeoutError, match=f"rank {rank} gave up .* for rank {1 - rank}"):
            init(rank=rank, world_size=2, timeout=timedelta(seconds=0.5))

    all_succeed(1, rank_body)


def test_another_devices_backend_is_not_dropped_in_silence():
    def rank_body(_, init):
        with pytest.raises(ValueError, match=r'"cpu:rankwire,cuda:nccl" cannot work.*new_group\(backend="rankwire"\)'):
            init(backend="cpu:rankwire,cuda:nccl")

    all_succeed(1, rank_body)
