"""Times Transfers.java's steps, five example programs and DDP on CUDA tensors. The argument is PyTorch's backend.

The programs are in forms that PyTorch's NCCL backend can finish: every request is awaited, and exchanges are batched.
Rank 1 prints the medians in microseconds.
"""

import statistics
import sys
import time

import torch
import torch.distributed as dist

TILE, WARM_UP, TIMED = (1, 3, 3072, 3072), 5, 11


def measure(name, step, warm_up=WARM_UP, timed=TIMED):
    seconds = []
    for _ in range(warm_up + timed):
        dist.barrier()
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    report(name, statistics.median(seconds[warm_up:]))


def report(name, seconds):
    if rank == 1:
        print(name, seconds * 1e6, flush=True)


def check(name, tensor, value):
    if not tensor.eq(value).all():
        raise SystemExit(f"rank {rank}: {name} delivered the wrong values")


def own(*shape):
    return torch.full(shape, rank + 1.0, device="cuda")


def late_receiver():
    """Times how long the first isend takes to return, when its receiver is a second late."""
    tensor = own(16, 256, 128)
    dist.barrier()
    torch.cuda.synchronize()
    time.sleep(1 - rank)
    start = time.perf_counter()
    request = dist.isend(tensor, 0) if rank == 1 else dist.irecv(tensor, 1)
    report("late-receiver", time.perf_counter() - start)
    request.wait()
    check("late-receiver", tensor, 2)


def two_messages():
    tensors, post = [own(2, 2), own(2, 2)], dist.isend if rank == 0 else dist.irecv

    def step():
        for request in [post(tensor, 1 - rank, tag=tag) for tag, tensor in enumerate(tensors)]:
            request.wait()

    measure("two-messages", step, 200, 101)
    check("two-messages", tensors[1], 1)


def exchange(name, shape, *counts):
    mine, theirs = own(*shape), own(*shape)
    operations = [dist.P2POp(dist.isend, mine, 1 - rank), dist.P2POp(dist.irecv, theirs, 1 - rank)]
    measure(name, lambda: [request.wait() for request in dist.batch_isend_irecv(operations)], *counts)
    check(name, theirs, 2 - rank)


def tiles():
    tile = own(*TILE)
    measure("gpu-to-gpu", lambda: dist.send(tile, 1) if rank == 0 else dist.recv(tile, 0))
    check("gpu-to-gpu", tile, 1)
    measure("fresh-tile", lambda: dist.send(own(*TILE), 1) if rank == 0 else dist.recv(tile, 0))
    measure("all-reduce", lambda: dist.all_reduce(tile))
    check("all-reduce", tile, 2 ** (WARM_UP + TIMED))


def training():
    layers = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048, device="cuda") for _ in range(4)))
    model, batch = torch.nn.parallel.DistributedDataParallel(layers), own(16, 2048)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

    def step():
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    measure("ddp", step)


dist.init_process_group(sys.argv[1])
rank = dist.get_rank()
torch.cuda.set_device(rank % torch.cuda.device_count())
late_receiver()
two_messages()
exchange("exchange", (4096, 4096))
tiles()
exchange("ring", (1,), 200, 101)
training()
dist.destroy_process_group()
