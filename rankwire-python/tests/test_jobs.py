"""Whole programs, started as their users start them."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from ranks import CHECKOUT, DEADLINE_SECONDS, TORCHRUN, free_port, run, started, torchrun

import rankwire

EXAMPLES = CHECKOUT / "examples/pytorch"
PACKAGE = Path(rankwire.__file__).parent
COMMAND = (sys.executable, "-m", "rankwire")
NO_JAVA = {"JAVA_HOME": "/nowhere", "RANKWIRE_JDK_DIRS": "/nowhere"}


def by_hand(size, *program):
    """Returns the ranks' outputs. It saves the seconds that a launcher takes to import PyTorch."""
    job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": size}
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(started(sys.executable, *program, RANK=rank, **job)) for rank in range(size)]
        return [finish() for finish in ranks]


def write(path, text):
    path.write_text(textwrap.dedent(text).lstrip())
    return path


def test_the_readmes_program_prints_nothing_else():
    program = re.search(r"```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1]
    assert re.sub(r" +#.*", "", program) in (EXAMPLES / "sum.py").read_text()
    output = torchrun(3, EXAMPLES / "sum.py", **NO_JAVA).succeeded()
    assert output.replace("\n", "") == "tensor([3., 3., 3., 3.])" * 3


def test_dropped_requests():
    program = (sys.executable, EXAMPLES / "dropped_requests.py", f"tcp://127.0.0.1:{free_port()}")
    with started(*program, 1) as sender:
        printed = run(*program, 0).succeeded()
        assert sender().succeeded() == ""
    assert "".join(printed.split()) == "tensor([[1.,1.],[1.,1.]])tensor([[4.,4.],[4.,4.]])"


def test_late_receiver():
    sender, receiver = by_hand(2, EXAMPLES / "late_receiver.py", 1)
    assert re.fullmatch(r"isend returned after \d{1,3} ms\n", sender.succeeded())
    assert receiver.succeeded() == "received 7.0 after 1 s\n"


def test_exchange():
    outputs = [rank.succeeded() for rank in by_hand(2, EXAMPLES / "exchange.py")]
    assert outputs == ["rank 0 got 11.0, and 11.0 in a batch\n", "rank 1 got 10.0, and 10.0 in a batch\n"]


def test_tiles():
    peak = "import resource, runpy, sys; runpy.run_path(sys.argv[1]); print(resource.getrusage(0).ru_maxrss >> 10)"
    sender, receiver = (rank.succeeded().splitlines() for rank in by_hand(2, "-c", peak, EXAMPLES / "tiles.py"))
    assert receiver[:-1] == [f"tile {i}: {i}.0 ... {i}.0" for i in range(100)]
    assert int(sender[0]) < 1500 and int(receiver[-1]) < 1500


def test_ring():
    lines = run(sys.executable, EXAMPLES / "ring.py").succeeded().splitlines()
    assert sorted(lines) == ["rank 0 got 2.0", "rank 1 got 0.0", "rank 2 got 1.0"]
    ended = run(sys.executable, EXAMPLES / "ring.py", "--mistyped")
    report = re.search(r"```\n(rankwire.DeadlockError.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S)[1]
    assert ended.code == 1 and report in ended.output


def test_every_exit_handler_can_use_the_world(tmp_path):
    program = write(
        tmp_path / "handlers.py",
        """
        import atexit, weakref
        def add(name):
            dist.all_reduce(total := torch.ones(1))
            print(name, int(total))
        atexit.register(add, "early")
        import torch, torch.distributed as dist
        dist.init_process_group("rankwire")
        weakref.finalize(add, add, "finalizer")
        """,
    )
    assert [rank.succeeded() for rank in by_hand(2, program)] == ["finalizer 2\nearly 2\n"] * 2


def test_an_exit_fails_if_it_loses_a_message_and_aborts_after_an_exception(tmp_path):
    program = write(
        tmp_path / "leave.py",
        """
        import os, torch, torch.distributed as dist
        os.environ["RANKWIRE_UNMATCHED_BUDGET"] = "1MiB"
        dist.init_process_group("rankwire")
        if dist.get_rank() == 0:
            dist.isend(torch.ones(1 << 20), 1)
        dist.barrier()
        assert dist.get_rank() == 0, "the loss is NaN"
        """,
    )
    sender, receiver = by_hand(2, program)
    assert sender.code == receiver.code == 1
    assert re.fullmatch(
        r"ERROR: rank 0 closed with .* Rank 1 aborted: AssertionError: the loss is NaN\..*\n", sender.output
    )


def test_java_feeds_python():
    java, python = ("-n", 1, EXAMPLES / "Loader.java"), ("-n", 2, sys.executable, EXAMPLES / "train.py")
    lines = run(*COMMAND, "run", *java, ":", *python, **NO_JAVA).succeeded().splitlines()
    losses = [float(line.rpartition(" ")[2]) for line in lines]
    assert len(losses) == 5 and losses[0] > 0.5 and losses[-1] < 0.2


def test_inspect_a_trace_and_a_deadlock_show_both_languages(tmp_path):
    java = write(
        tmp_path / "Feed.java",
        """
        import io.rankwire.*;
        void main(String[] args) throws Exception {
            ProcessGroup world = Rankwire.init();
            world.send(Tensor.full(DType.INT16, 7, 2, 3), 1);
            while (!Files.exists(Path.of(args[0]))) Thread.sleep(20);
            world.recv(Tensor.zeros(DType.FLOAT32, 1), 1);
        }
        """,
    )
    python = write(
        tmp_path / "eat.py",
        """
        import pathlib, sys, rankwire, torch, torch.distributed as dist
        dist.init_process_group("rankwire")
        print(rankwire.recv_new(0).tolist())
        pathlib.Path(sys.argv[1]).touch()
        dist.recv(torch.zeros(1), 0)
        """,
    )
    trace, waiting, inspected = tmp_path / "trace.json", tmp_path / "waiting", tmp_path / "inspected"
    programs = ("-n", 1, java, inspected, ":", "-n", 1, sys.executable, python, waiting)
    with started(*COMMAND, "run", "--trace", trace, *programs) as finish:
        end = time.monotonic() + DEADLINE_SECONDS
        while not waiting.exists() and time.monotonic() < end:
            time.sleep(0.05)
        view = run(*COMMAND, "inspect", "--pid", finish.pid).succeeded()
        inspected.touch()
        ended = finish()
    assert "eat.py:5" in view and "shm" in view
    assert "[1] [[7, 7, 7], [7, 7, 7]]" in ended.output and ended.code == 1
    assert "rank 0  recv(float32[1], src=1, tag=0)  at Feed.java:6" in ended.output
    assert "rank 1  recv(float32[1], src=0, tag=0)  at eat.py:5" in ended.output
    sites = [event["args"].get("at") for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    assert {"eat.py:3", "eat.py:5"} <= set(sites)


def test_a_breakpoint_holds_the_job_and_a_preempted_job_agrees_on_its_last_step(tmp_path):
    program = write(
        tmp_path / "train.py",
        """
        import datetime, itertools, os, signal, sys, torch, torch.distributed as dist
        preempted = torch.zeros(1)
        signal.signal(signal.SIGTERM, lambda *_: preempted.fill_(1))
        dist.init_process_group("rankwire")
        hasty = dist.new_group([0, 1], timeout=datetime.timedelta(milliseconds=200))
        if dist.get_rank() == 1:
            breakpoint()
        for step in itertools.count():
            stop = preempted.clone()
            dist.all_reduce(stop, dist.ReduceOp.MAX, hasty)
            if stop:
                break
            if step == 3 and dist.get_rank() == 0:
                os.kill(os.getppid(), signal.SIGTERM)
        print("checkpoint at", step)
        """,
    )
    orders = write(tmp_path / "orders", "import time; time.sleep(0.6)\ncontinue\n")
    launcher = (*COMMAND, "run", "-n", 2, "--debug", 1, sys.executable, program)
    ended = run("sh", "-c", 'exec "$@" <"$0"', orders, *launcher)
    steps = re.findall(r"checkpoint at (\d+)", ended.output)
    assert ended.code == 143 and len(steps) == 2 and steps[0] == steps[1], ended.output
    assert "[1] (Pdb) " in ended.output and "kill" not in ended.output


def test_the_command_and_the_notices_come_with_the_package():
    script = shutil.which("rankwire", path=f"{PACKAGE.parent}/bin:{Path(sys.executable).parent}")
    assert re.search(r"ok +messages", run(script, "doctor", **NO_JAVA).succeeded())
    assert "pingpong" in run(script, "bench", "--help").succeeded()
    assert "GNU General Public License" in (PACKAGE / "_java/runtime/legal/java.base/LICENSE").read_text()


@pytest.fixture
def hosts():
    """Gives the words that run a command on each of two network namespaces, at 192.0.2.1 and 192.0.2.2."""
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    probe = run("sh", "-c", "unshare --net ip link add end0 type veth peer name end1", **path)
    if probe.code:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"cannot make network namespaces: {probe.output}")
    keep = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
    with contextlib.ExitStack() as stack:
        keepers = [
            stack.enter_context(subprocess.Popen(keep, stdin=subprocess.PIPE, stdout=subprocess.PIPE)) for _ in range(2)
        ]
        for keeper in keepers:
            keeper.stdout.readline()
        on = [("nsenter", "--net", "--target", keeper.pid) for keeper in keepers]
        run(*on[0], "sh", "-c", f"ip link add net0 type veth peer name net0 netns {keepers[1].pid}", **path).succeeded()
        for host in range(2):
            up = f"ip addr add 192.0.2.{host + 1}/24 dev net0 && ip link set net0 up && ip link set lo up"
            run(*on[host], "sh", "-c", up, **path).succeeded()
        yield on


@pytest.mark.parametrize("secret", ["a shared home", "RANKWIRE_TOKEN"])
def test_several_hosts_need_only_the_secret(hosts, secret, tmp_path):
    with contextlib.ExitStack() as stack:
        nodes = []
        for node, on in enumerate(hosts):
            variables = {"GLOO_SOCKET_IFNAME": ""}
            if secret == "RANKWIRE_TOKEN":
                variables |= {"HOME": tmp_path / str(node), "RANKWIRE_TOKEN": "shared", "RANK": node, "WORLD_SIZE": 2}
                variables |= {"MASTER_ADDR": "192.0.2.1", "MASTER_PORT": 29500}
                launcher = (sys.executable,)
            else:
                launcher = (*TORCHRUN[:-1], "192.0.2.1", "--nnodes", 2, "--node-rank", node)
            nodes.append(stack.enter_context(started(*on, *launcher, EXAMPLES / "sum.py", **variables)))
        for finish in nodes:
            assert "tensor([1., 1., 1., 1.])" in finish().succeeded()


def test_a_rank_on_another_host_is_told_at_once_that_rank_0_is_on_loopback(hosts):
    variables = {"GLOO_SOCKET_IFNAME": "", "WORLD_SIZE": 2, "MASTER_PORT": 29500}
    with started(*hosts[0], sys.executable, EXAMPLES / "sum.py", RANK=0, MASTER_ADDR="localhost", **variables):
        far = run(*hosts[1], sys.executable, EXAMPLES / "sum.py", RANK=1, MASTER_ADDR="192.0.2.1", **variables)
    assert far.code == 1 and "give rank 0 MASTER_ADDR=192.0.2.1" in far.output, far.output
