"""Runs test code in real processes. They are forks of this one, which imports PyTorch once and never starts a JVM."""

import contextlib
import functools
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch.distributed as dist

CHECKOUT = Path(__file__).resolve().parents[2]
DEADLINE_SECONDS = 90
FORK = multiprocessing.get_context("fork")
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1")

_bodies = {}
_world = None


def on_ranks(body):
    """Runs a test on each rank of a world of three, which the tests share as long as they pass."""
    key = (body.__module__, body.__name__)
    _bodies[key] = body

    @functools.wraps(body)
    def test(**arguments):
        global _world
        _world = _world or _World(3)
        try:
            _world.run(key, arguments)
        except BaseException:
            end_shared_world()
            raise

    return test


def end_shared_world():
    global _world
    if _world is not None:
        _world.close()
        _world = None


class _World:
    def __init__(self, size):
        self.folder = tempfile.TemporaryDirectory()
        self.pipes, self.processes = [], []
        for rank in range(size):
            near, far = FORK.Pipe()
            self.pipes.append(near)
            self.processes.append(FORK.Process(target=self._serve, args=(rank, size, far)))
            self.processes[-1].start()
            far.close()

    def _serve(self, rank, size, pipe):
        tempfile.tempdir = self.folder.name
        dist.init_process_group("rankwire", init_method=f"file://{self.folder.name}/store", rank=rank, world_size=size)
        while True:
            key, arguments = pipe.recv()
            try:
                _bodies[key](**arguments)
                pipe.send(None)
            except BaseException:
                pipe.send(f"on rank {rank}: {traceback.format_exc()}")

    def run(self, key, arguments):
        for pipe in self.pipes:
            pipe.send((key, arguments))
        running, end = set(self.pipes), time.monotonic() + DEADLINE_SECONDS
        while running:
            ready = multiprocessing.connection.wait(running, end - time.monotonic())
            assert ready, f"{len(running)} ranks have passed the deadline"
            for pipe in ready:
                running.remove(pipe)
                if failure := pipe.recv():
                    pytest.fail(failure, pytrace=False)

    def close(self):
        for process in self.processes:
            process.kill()
            process.join()
        self.folder.cleanup()


@dataclass
class Ended:
    code: int
    output: str

    def succeeded(self):
        assert self.code == 0, self.output
        return self.output


def fork_job(size, body):
    """Calls body(rank, init) in new processes, where init(...) joins their world. Returns how each has ended."""
    with tempfile.TemporaryDirectory() as folder:

        def run(rank):
            os.setpgid(0, 0)
            log = os.open(f"{folder}/{rank}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            sys.stdout = sys.stderr = os.fdopen(log, "w", buffering=1)
            defaults = {
                "backend": "rankwire",
                "init_method": f"file://{folder}/store",
                "rank": rank,
                "world_size": size,
            }
            body(rank, lambda **options: dist.init_process_group(**defaults | options))

        processes = [FORK.Process(target=run, args=(rank,)) for rank in range(size)]
        end = time.monotonic() + DEADLINE_SECONDS
        try:
            for process in processes:
                process.start()
            # Not join, which would also wait for a rank's own children.
            while any(process.exitcode is None for process in processes) and time.monotonic() < end:
                time.sleep(0.01)
            return [Ended(p.exitcode, Path(folder, str(rank)).read_text()) for rank, p in enumerate(processes)]
        finally:
            for process in processes:
                _end_group(process.pid)
                process.join()


def all_succeed(size, body):
    """Returns each rank's output."""
    ended = fork_job(size, body)
    assert [rank.code for rank in ended] == [0] * size, "\n".join(rank.output for rank in ended)
    return [rank.output for rank in ended]


def _end_group(leader):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@contextlib.contextmanager
def started(*command, **variables):
    """Gives a function that waits for the command's end."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

        def finish():
            code = process.wait(DEADLINE_SECONDS)
            log.seek(0)
            return Ended(code, log.read())

        finish.pid = process.pid
        try:
            yield finish
        finally:
            # A launcher gives its ranks sessions of their own, and ends them on this signal.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            _end_group(process.pid)
            process.wait()


def run(*command, **variables):
    with started(*command, **variables) as finish:
        return finish()


def torchrun(size, *program, **variables):
    return run(*TORCHRUN, "--master-port", free_port(), "--nproc-per-node", size, *program, **variables)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def here():
    """Returns the line before the caller's, as a report names it."""
    frame = sys._getframe(1)
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno - 1}"


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
