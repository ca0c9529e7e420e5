"""The process behaves as it does without a JVM in it."""

import asyncio
import ctypes
import faulthandler
import locale
import os
import resource
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.distributed as dist
from ranks import FORK, all_succeed, fork_job, free_port, on_ranks, resident_mib, run

import rankwire


def interrupt_soon():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


@on_ranks
def test_ctrl_c_ends_a_wait_and_the_group_works_on():
    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    work = dist.irecv(first := torch.zeros(1), before)
    for wait in (work.wait, lambda: dist.recv(torch.zeros(1), before)):
        interrupt_soon()
        with pytest.raises(KeyboardInterrupt):
            wait()
    dist.barrier()
    dist.send(torch.ones(1), after)
    assert first == 1


@pytest.mark.parametrize("as_output", [False, True])
def test_a_collective_that_is_cut_short_while_it_waits_for_its_tensor_is_not_replaced_by_the_next(as_output):
    def rank_body(rank, init):
        init()
        tensor = torch.ones(1)

        def collective(tensor):
            dist.all_gather([tensor, torch.ones(1)], torch.ones(1)) if as_output else dist.all_reduce(tensor)

        if rank == 0:
            work = dist.irecv(tensor, 1)
            interrupt_soon()
            with pytest.raises(KeyboardInterrupt):
                collective(tensor)
        with pytest.raises(rankwire.RankwireError, match=r"given up before it began by rank 0.*KeyboardInterrupt"):
            collective(torch.ones(1))
        dist.send(tensor, 0) if rank else work.wait()

    all_succeed(2, rank_body)


def test_ctrl_c_ends_the_start():
    def rank_body(_, init):
        rankwire.empty(1)
        interrupt_soon()
        with pytest.raises(KeyboardInterrupt):
            init(world_size=2)

    all_succeed(1, rank_body)


@on_ranks
def test_asyncio_keeps_its_signals_and_runs_during_a_wait():
    async def main():
        signalled = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR2, signalled.set)
        receive = asyncio.create_task(asyncio.to_thread(dist.recv, torch.zeros(1), (dist.get_rank() - 1) % 3))
        await asyncio.sleep(0.1)
        os.kill(os.getpid(), signal.SIGUSR2)
        await signalled.wait()
        dist.send(torch.ones(1), (dist.get_rank() + 1) % 3)
        return await receive

    assert asyncio.run(main()) == (dist.get_rank() - 1) % 3


def make_the_jvm_collect():
    """A collection stops compiled code on other threads by a SIGSEGV."""
    group, tensor = dist.new_group(), torch.ones(100_000)
    reducer = threading.Thread(target=lambda: [dist.all_reduce(tensor, dist.ReduceOp.MAX, group) for _ in range(1000)])
    reducer.start()
    for _ in range(15_000):
        dist.barrier()
    reducer.join()


def test_faulthandler_comes_and_goes():
    def rank_body(rank, init):
        faulthandler.enable() if rank == 0 else faulthandler.disable()
        init()
        faulthandler.disable() if rank == 0 else faulthandler.enable()
        torch._C._set_print_stack_traces_on_fatal_signal(rank == 1)
        make_the_jvm_collect()

    assert all_succeed(2, rank_body) == ["", ""]


@pytest.mark.parametrize("enabled", ["before", "after", "before only"])
def test_a_real_crash_still_ends_the_process(enabled, tmp_path):
    def rank_body(_, init):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        tempfile.tempdir = str(tmp_path)
        faulthandler.disable()
        if enabled != "after":
            faulthandler.enable()
        init()
        faulthandler.disable() if enabled == "before only" else faulthandler.enable()
        ctypes.string_at(8, 1)

    [ended] = fork_job(1, rank_body)
    assert ended.code in (-signal.SIGSEGV, -signal.SIGABRT)
    assert enabled == "before only" or "in rank_body" in ended.output


def test_the_processs_settings_stay():
    def settings():
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        return locale.setlocale(locale.LC_ALL), limits, dict(os.environ), os.getcwd()

    def rank_body(_, init):
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        os.environ.update(LC_ALL="C.UTF-8", JAVA_TOOL_OPTIONS="-XX:+UseG1GC")
        before = settings()
        init()
        assert settings() == before
        # An argument that is passed by value takes the C stack, as deep recursion does.
        size = resource.getrlimit(resource.RLIMIT_STACK)[0] // 3
        large = type("Large", (ctypes.Structure,), {"_fields_": [("bytes", ctypes.c_char * max(0, size))]})
        ctypes.CDLL(None).getpid(large())

    assert all_succeed(1, rank_body) == [""]


def test_a_thread_with_a_tiny_stack_gets_an_error():
    def barrier_with_stack(size):
        threading.stack_size(size)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(dist.barrier).result()

    def rank_body(_, init):
        init()
        with pytest.raises(RuntimeError, match=r"stack of 64 KiB.*needs 128"):
            barrier_with_stack(64 << 10)
        barrier_with_stack(128 << 10)

    assert all_succeed(1, rank_body) == [""]


def test_a_forked_child_keeps_a_shared_tensor_that_its_parent_drops():
    def check(tensor, overwritten):
        assert overwritten.wait(30) and tensor.sum() == 1000

    def rank_body(rank, init):
        tensor, overwritten = rankwire.zeros(1000).fill_(1), FORK.Event()
        address, child = tensor.data_ptr(), FORK.Process(target=check, args=(tensor, overwritten))
        child.start()
        del tensor
        successor = rankwire.zeros(1000).fill_(7)
        overwritten.set()
        child.join()
        assert child.exitcode == 0
        assert rankwire.zeros(1000).data_ptr() == address != successor.data_ptr()

    all_succeed(1, rank_body)


def test_a_forked_child_is_told_to_spawn():
    def child():
        with pytest.raises(rankwire.RankwireError, match=r"forked.*spawn"):
            dist.barrier()

    def rank_body(_, init):
        init()
        process = FORK.Process(target=child)
        process.start()
        process.join()
        assert process.exitcode == 0
        dist.barrier()

    all_succeed(1, rank_body)


def test_worlds_follow_each_other_on_any_store_and_thread():
    port = free_port()

    def rank_body(rank, init):
        store, descriptors = dist.TCPStore("localhost", port, 2, rank == 0), set()

        def use(**options):
            init(**options)
            group = dist.new_group(backend="rankwire")
            dist.all_reduce(total := torch.ones(1), group=group)
            dist.destroy_process_group()
            assert total == 2

        first = threading.Thread(target=use)
        first.start()
        first.join()
        for backend in ("rankwire", "rankwire", "gloo", "rankwire"):
            use(backend=backend, init_method=None, store=store)
            descriptors.add(len(os.listdir("/proc/self/fd")))
        assert max(descriptors) - min(descriptors) < 5, descriptors

    assert all_succeed(2, rank_body) == ["", ""]


def test_a_rank_takes_little_memory_and_no_more_with_time():
    def rank_body(rank, init):
        tensor, got = torch.ones(4), torch.ones(4)
        before = resident_mib()
        init()
        sizes = []
        for _ in range(2):
            for _ in range(15_000):
                dist.isend(tensor, 1 - rank)
                dist.irecv(got, 1 - rank).wait()
                dist.all_reduce(got)
            sizes.append(resident_mib() - before)
        assert sizes[0] <= 100 and sizes[1] - sizes[0] <= 3, sizes

    all_succeed(2, rank_body)


def test_importing_torch_loads_next_to_nothing():
    script = "import sys, torch; print(*sorted(name for name in sys.modules if 'rankwire' in name))"
    assert run(sys.executable, "-c", script).succeeded() == "rankwire rankwire._registration\n"
