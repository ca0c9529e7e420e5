"""CUDA tensors: on the doubles, or with RANKWIRE_TEST_GPU=true on this machine's GPUs, of which one is enough."""

import _thread
import contextlib
import copy
import ctypes
import faulthandler
import itertools
import os
import queue
import re
import runpy
import sys
import time
import warnings

import cuda_double
import pytest
import torch
import torch.distributed as dist
from ranks import CHECKOUT, all_succeed, free_port

import rankwire

ON_DOUBLES = os.environ.get("RANKWIRE_TEST_GPU") != "true"
DOUBLES_ONLY = pytest.mark.skipif(not ON_DOUBLES, reason="a real GPU's minutes go to the other tests")
EXAMPLES = CHECKOUT / "examples/pytorch"

# Enough for CUDA IPC.
COUNT = 1 << 17

# On a GPU, a rank that hangs shows its stacks after this long, and leaves the bundle's time to the other tests.
HANG_SECONDS = 40


@pytest.fixture(scope="module")
def on_gpus(tmp_path_factory):
    """Gives a function that runs a job whose ranks make their tensors on a GPU."""
    folder = tmp_path_factory.mktemp("doubles")
    if ON_DOUBLES:
        cuda_double.build(folder)

    def run(size, backend, body, shares_gpu=False):
        def rank_body(rank, init):
            if ON_DOUBLES:
                cuda_double.install(folder)
            else:
                faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            os.environ["RANKWIRE_BACKEND"] = backend
            os.environ.pop("NCCL_SOCKET_IFNAME", None)
            if torch.cuda.device_count() < size and not shares_gpu:
                # NCCL lets ranks share a GPU only if it takes them for different hosts.
                os.environ["NCCL_HOSTID"] = str(rank)
            torch.cuda.set_device(0 if shares_gpu else rank % torch.cuda.device_count())
            torch.set_default_device("cuda")
            body(rank, init)

        return all_succeed(size, rank_body)

    return run


@contextlib.contextmanager
def held_copy(source, target):
    """Makes current a stream that copies a tensor, but only after the block. No new kernel may be loaded meanwhile."""
    driver, stream, word = ctypes.CDLL("libcuda.so.1"), torch.cuda.Stream(), ctypes.POINTER(ctypes.c_uint32)()
    handle, to, start = map(ctypes.c_void_p, (stream.cuda_stream, target.data_ptr(), source.data_ptr()))
    torch.cuda.synchronize()
    assert driver.cuMemHostAlloc(ctypes.byref(word), ctypes.c_size_t(4), 1) == 0
    word[0] = 0
    assert driver.cuStreamWaitValue32_v2(handle, word, 1, 1) == 0
    assert driver.cuMemcpyAsync(to, start, ctypes.c_size_t(source.nbytes), handle) == 0
    del target
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        word[0] = 1


def holds(tensor, value):
    return bool(tensor.eq(value).all())


def check_messages(rank):
    for count in (0, 3, COUNT):
        sent, grid = torch.full((count,), rank + 1.0), torch.zeros(count, 2)
        requests = [dist.irecv(grid[:, 1], 1 - rank), dist.isend(sent, 1 - rank)]
        assert holds(grid[:, 1], 2 - rank) and holds(grid[:, 0], 0)
        requests[1].wait()
    tensor = torch.full((COUNT,), rank + 1.0, device="cuda" if rank == 0 else "cpu")
    dist.isend(tensor, 1 - rank)
    dist.recv(tensor, 1 - rank)
    assert holds(tensor, 2 - rank)


def check_collectives(rank):
    def own(count=2 * COUNT):
        return torch.full((count,), rank + 1.0)

    for wait in (False, True):
        total, mean, first, scattered, swapped = own(), own().bfloat16(), own(), own(COUNT), own()
        parts, whole = [own(), own()], own(4 * COUNT)
        works = [
            dist.all_reduce(total, async_op=wait),
            dist.all_reduce(mean, dist.ReduceOp.AVG, async_op=wait),
            dist.broadcast(first, 0, async_op=wait),
            dist.reduce_scatter_tensor(scattered, own(), async_op=wait),
            dist.all_to_all_single(swapped, own(), async_op=wait),
            dist.all_gather(parts, own(), async_op=wait),
            dist.all_gather_into_tensor(whole, whole.chunk(2)[rank], async_op=wait),
        ]
        for work in works if wait else ():
            work.wait()
        assert holds(total, 3) and holds(mean, 1.5) and holds(first, 1) and holds(scattered, 3)
        for pair in (swapped.chunk(2), parts, whole.chunk(2)):
            assert holds(pair[0], 1) and holds(pair[1], 2)
    gathered = [own(), own()] if rank == 0 else None
    dist.gather(own(), gathered, 0)
    assert rank == 1 or holds(gathered[1], 2)


def check_order_and_lifetime(rank):
    sevens, received = torch.full((COUNT,), 7.0), torch.zeros(COUNT)
    request = dist.irecv(received, 1 - rank)
    dropped, summed = [torch.zeros(COUNT)], torch.zeros(COUNT)
    address = dropped[0].data_ptr()
    with held_copy(sevens, dropped[0]):
        dist.isend(dropped.pop(), 1 - rank)
        time.sleep(0.1)
        assert not request.is_completed()
        with torch.cuda.stream(torch.cuda.default_stream()):
            assert torch.empty(COUNT).data_ptr() != address
        dist.barrier()
    request.wait()
    with held_copy(sevens, summed):
        work = dist.all_reduce(summed, async_op=True)
        time.sleep(0.1)
        assert not work.is_completed()
    work.wait()
    assert holds(received, 7) and holds(summed, 14)


def check_futures(rank):
    tensor = torch.full((COUNT,), rank + 1.0)
    future = dist.all_reduce(tensor, async_op=True).get_future().then(lambda done: done.value()[0] / 3)
    assert holds(future.wait(), 1)
    assert not ON_DOUBLES or future.devices == [tensor.device]


def backward(loss):
    """For a GPU, autograd calls DDP's hooks on a thread with no frame of Python. On the doubles, this makes one."""
    if not ON_DOUBLES:
        loss.backward()
        return
    arguments, done = ((loss,), (torch.ones_like(loss),), False, False, (), True, True), queue.SimpleQueue()
    run = torch.autograd.Variable._execution_engine.run_backward
    _thread.start_new_thread(list, (map(done.put, itertools.starmap(run, [arguments])),))
    done.get(timeout=30)


def check_ddp(rank):
    torch.manual_seed(rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 256))
    alone = copy.deepcopy(model.module)
    batches = [torch.full((4, 512), each + 1.0) for each in range(2)]
    for _ in range(3):
        for network, inputs in ((model, batches[rank]), (alone, torch.cat(batches))):
            network.zero_grad()
            backward(network(inputs).square().mean())
        assert torch.allclose(model.module.weight.grad, alone.weight.grad, rtol=1e-3, atol=1e-5)


def check_mistakes(rank):
    with pytest.raises(ValueError, match=f"rank {rank}: a call's tensors must all be on one device"):
        dist.all_gather_into_tensor(torch.zeros(2), torch.zeros(1, device="cpu"))
    with pytest.raises(rankwire.MismatchError):
        dist.all_reduce(torch.zeros(1 + rank))
    if ON_DOUBLES:
        stream = torch.cuda.Stream()
        cuda_double.cell(cuda_double.CAPTURING_STREAM).value = stream.cuda_stream
        with torch.cuda.stream(stream), pytest.raises(ValueError, match="outside the capture"):
            dist.isend(torch.zeros(1), 1 - rank)


def check_route(rank, by_nccl):
    """Nothing passes through the host, but for a reduction without NCCL."""
    tensor, staged = torch.zeros(COUNT), cuda_double.cell(cuda_double.PINNED_BYTES)
    collectives = cuda_double.cell(cuda_double.NCCL_COLLECTIVES)
    before = staged.value, collectives.value
    for message in (tensor, torch.zeros(1)) if by_nccl else (tensor,):
        request = dist.irecv(message, 0) if rank == 1 else None
        dist.barrier()
        (request or dist.isend(message, 1)).wait()
    if by_nccl:
        dist.all_reduce(tensor)
    assert (staged.value, collectives.value) == (before[0], before[1] + by_nccl)


@pytest.mark.parametrize(
    ("backend", "shares_gpu"),
    [("", False), ("", True), pytest.param("rankwire", False, marks=DOUBLES_ONLY), (" NCCL", False)],
    ids=["default", "shared", "rankwire", "nccl"],
)
def test_calls(on_gpus, backend, shares_gpu):
    def rank_body(rank, init):
        warnings.filterwarnings("error", "rankwire")
        init()
        for check in (check_messages, check_collectives, check_order_and_lifetime, check_futures, check_ddp):
            check(rank)
        check_mistakes(rank)
        if ON_DOUBLES:
            check_route(rank, backend != "rankwire" and not shares_gpu)
        dist.destroy_process_group()

    for output in on_gpus(2, backend, rank_body, shares_gpu):
        assert "through the host" not in output and output.count("ranks share a GPU") == shares_gpu, output


def test_nccl_comes_with_the_first_call_on_a_gpu_and_outlasts_a_repair(on_gpus):
    def rank_body(rank, init):
        init()
        dist.all_reduce(torch.zeros(COUNT, device="cpu"))
        assert "NCCL_SOCKET_IFNAME" not in os.environ
        tensor = torch.full((COUNT,), rank + 1.0)
        dist.all_reduce(tensor, group=dist.new_group([0, 1]))
        assert os.environ["NCCL_SOCKET_IFNAME"] == "=lo"
        rankwire.repair()
        dist.all_reduce(tensor)
        assert holds(tensor, 6)
        if ON_DOUBLES:
            assert cuda_double.cell(cuda_double.PINNED_BYTES).value == 0
            assert cuda_double.cell(cuda_double.NCCL_COLLECTIVES).value == 2
        dist.destroy_process_group()

    on_gpus(2, "", rank_body)


@DOUBLES_ONLY
@pytest.mark.parametrize(
    ("variable", "value"),
    [("NCCL_SOCKET_IFNAME", "eth0"), ("NCCL_COMM_ID", "127.0.0.1:1"), ("NCCL_COMM_BLOCKING", "1")],
)
def test_a_rank_that_must_not_use_nccl_says_why_and_its_peer_does_without(on_gpus, variable, value):
    def rank_body(rank, init):
        init()
        if rank == 1:
            os.environ[variable] = value
        tensor = torch.full((COUNT,), rank + 1.0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            check_messages(rank)
            for _ in range(2):
                dist.all_reduce(tensor)
        assert holds(tensor, 6)
        assert sum(f'{variable} is "{value}"' in str(warning.message) for warning in caught) == rank
        assert rank == 0 or os.environ.get("NCCL_SOCKET_IFNAME") != "=lo"
        check_route(rank, False)
        assert cuda_double.cell(cuda_double.NCCL_INITS).value == 0
        dist.destroy_process_group()

    on_gpus(2, "", rank_body)


@DOUBLES_ONLY
def test_a_trusted_network_lets_nccl_choose_and_a_refusal_leaves_it_to_the_cpu(on_gpus):
    def rank_body(rank, init):
        os.environ["RANKWIRE_TRUSTED_NETWORK"] = " True"
        init()
        cuda_double.cell(cuda_double.FAIL_NCCL_INITS).value = 100
        failures = 0
        while failures < 10:
            try:
                tensor = torch.full((COUNT,), rank + 1.0)
                dist.all_reduce(tensor)
                break
            except rankwire.RankwireError:
                failures += 1
        assert holds(tensor, 3) and 0 < failures < 10 and "NCCL_SOCKET_IFNAME" not in os.environ
        dist.destroy_process_group()

    assert "since NCCL cannot start" in "".join(on_gpus(2, "", rank_body))


@DOUBLES_ONLY
def test_a_group_beside_another_backend_leaves_nccl_alone(on_gpus, tmp_path):
    def rank_body(rank, _):
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        dist.init_process_group("gloo", f"file://{tmp_path}/store", rank=rank, world_size=2)
        tensor = torch.full((COUNT,), rank + 1.0)
        with pytest.warns(UserWarning, match="another backend's groups"):
            dist.all_reduce(tensor, group=dist.new_group(backend="rankwire"))
        assert holds(tensor, 3) and cuda_double.cell(cuda_double.NCCL_INITS).value == 0
        assert "NCCL_SOCKET_IFNAME" not in os.environ
        dist.destroy_process_group()

    on_gpus(2, "", rank_body)


def run_example(on_gpus, name, *arguments):
    """Runs two ranks, as torchrun would. In the arguments, RANK stands for the rank."""
    port = free_port()

    def rank_body(rank, _):
        os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        sys.argv = [name, *(word.replace("RANK", str(rank)).replace("PORT", str(port)) for word in arguments)]
        runpy.run_path(str(EXAMPLES / name))

    return on_gpus(2, "", rank_body)


def test_program_1_dropped_requests(on_gpus):
    output = run_example(on_gpus, "dropped_requests.py", "tcp://127.0.0.1:PORT", "RANK")[0]
    assert (output.count("1., 1."), output.count("4., 4."), output.count("cuda:0")) == (2, 2, 2), output


def test_program_2_late_receiver(on_gpus):
    sender, receiver = run_example(on_gpus, "late_receiver.py", "1")
    assert re.search(r"isend returned after \d{1,3} ms", sender) and "received 7.0 after 1 s" in receiver


def test_program_3_exchange(on_gpus):
    first, second = run_example(on_gpus, "exchange.py")
    assert "got 11.0, and 11.0 in a batch" in first and "got 10.0, and 10.0 in a batch" in second


@pytest.mark.skipif(ON_DOUBLES, reason="the doubles are slow to move 11 GB, which the tests of rankwire-cuda do")
def test_program_4_tiles(on_gpus):
    lines = [line for line in run_example(on_gpus, "tiles.py")[1].splitlines() if line.startswith("tile ")]
    assert lines == [f"tile {i}: {i}.0 ... {i}.0" for i in range(100)]


def test_program_5_ring(on_gpus, tmp_path):
    def rank_body(rank, _):
        run = runpy.run_path(str(EXAMPLES / "ring.py"))["run"]
        run(rank, f"{tmp_path}/right", False)
        dist.destroy_process_group()
        with pytest.raises(rankwire.DeadlockError, match="Did you mean src="):
            run(rank, f"{tmp_path}/wrong", True)
        # Its message can never be delivered.
        os._exit(0)

    for rank, output in enumerate(on_gpus(3, "", rank_body)):
        assert f"rank {rank} got {(rank - 1) % 3}.0" in output
