"""Ranks that die and are replaced."""

import os
import runpy
import signal
import sys
import time
from datetime import timedelta

import pytest
import torch
import torch._dynamo  # An optimizer imports it, which would take each rank seconds.
import torch.distributed as dist
from ranks import CHECKOUT, all_succeed, free_port

import rankwire

EXAMPLE = CHECKOUT / "examples/pytorch/replacement.py"


def in_child(body):
    """Runs a rank's first life, and returns its exit code. This process can be the next life."""
    child = os.fork()
    if not child:
        try:
            body()
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def total():
    ones = torch.ones(3)
    dist.all_reduce(ones)
    return ones[0].item()


@pytest.mark.parametrize(("scheme", "victim"), [("file", 0), ("tcp", 1)])
def test_a_rank_is_replaced_twice_and_a_duplicate_is_told(scheme, victim):
    options = {"init_method": f"tcp://127.0.0.1:{free_port()}"} if scheme == "tcp" else {}

    def live(init, newcomers):
        init(**options)
        assert rankwire.newcomers() == newcomers
        assert total() == 3
        dist.recv(torch.zeros(1), 2)
        os.kill(os.getpid(), signal.SIGKILL)

    def duplicate(init):
        with pytest.raises(rankwire.RankwireError, match=r"rank 2 cannot join, because process \d+ .* holds that rank"):
            init(**options, rank=2)
        os._exit(0)

    def body(rank, init):
        if rank == victim:
            assert in_child(lambda: live(init, [])) == -signal.SIGKILL
            assert in_child(lambda: live(init, [victim])) == -signal.SIGKILL
            if scheme == "tcp":
                assert in_child(lambda: duplicate(init)) == 0
            init(**options)
        else:
            init(**options)
            for _ in range(2):
                assert total() == 3
                if rank == 2:
                    dist.send(torch.zeros(1), victim)
                with pytest.raises(rankwire.PeerLostError):
                    total()
                assert rankwire.repair() is dist.group.WORLD
        assert rankwire.newcomers() == [victim]
        dist.monitored_barrier()
        pair = dist.new_group([victim, 2])
        if rank in (victim, 2):
            dist.barrier(pair)
            with pytest.raises(rankwire.RankwireError, match="is for the whole job"):
                rankwire.repair(pair)
        assert total() == 3

    all_succeed(3, body)


def test_ctrl_c_and_the_timeout_end_a_repair():
    def body(rank, init):
        init(timeout=timedelta(seconds=20))
        if rank == 1:
            os._exit(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            rankwire.repair()
        dist.group.WORLD.set_timeout(timedelta(milliseconds=300))
        start = time.monotonic()
        with pytest.raises(rankwire.WaitTimeoutError, match="for rank 1"):
            rankwire.repair()
        assert time.monotonic() - start < 10

    all_succeed(2, body)


def test_the_example_ends_as_an_unbroken_run_does():
    def example(init, *arguments):
        original, sys.argv = dist.init_process_group, [EXAMPLE.name, *arguments]

        def init_once(_):
            dist.init_process_group = original
            init()

        dist.init_process_group = init_once
        runpy.run_path(str(EXAMPLE))

    def broken(rank, init):
        if rank == 0:
            assert in_child(lambda: example(init, "0")) == 1
        example(init, "0")

    unbroken = all_succeed(3, lambda _, init: example(init))
    assert unbroken[0].startswith("after 50 steps")
    assert all_succeed(3, broken) == [unbroken[0]] * 3
