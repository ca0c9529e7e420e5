"""The cases of rankwire bench for a backend of PyTorch, with its mean taken in the same way.

Usage, as each rank of a job: python cases.py BACKEND WARM_UP_SECONDS SECONDS NAME:BYTES...
"""

import statistics
import sys
import time

import torch
import torch.distributed as dist

WINDOW = 64
WINDOW_BYTES = 64 << 20
ROUNDS = 11


def between_pairs(name, count):
    """Returns a step, and the number by which its time is divided."""
    rank, half = dist.get_rank(), dist.get_world_size() // 2
    first = rank < half
    peer = rank + half if first else rank - half
    slots = max(1, min(WINDOW, WINDOW_BYTES // max(1, 4 * count))) if name == "window" else 1
    tensors = [torch.zeros(count) for _ in range(slots)]
    a, b, receipt = tensors[0], torch.zeros(count), torch.zeros(1)
    there, back = (dist.send, dist.recv) if first else (dist.recv, dist.send)
    post = dist.isend if first else dist.irecv

    def pingpong():
        there(a, peer)
        back(b if first else a, peer)

    def oneway():
        there(a, peer)
        back(receipt, peer)

    def exchange():
        for request in dist.isend(a, peer), dist.irecv(b, peer):
            request.wait()

    def window():
        for request in [post(tensor, peer, tag=tag) for tag, tensor in enumerate(tensors)]:
            request.wait()
        back(receipt, peer)

    steps = {"pingpong": pingpong, "oneway": oneway, "exchange": exchange, "window": window}
    return steps[name] if rank < 2 * half else lambda: None, 2 if name == "pingpong" else slots


def collective(name, count):
    a, b = torch.zeros(count), torch.zeros(count)
    a_parts, b_parts = (list(whole.tensor_split(dist.get_world_size())) for whole in (a, b))
    root = dist.get_rank() == 0
    return {
        "barrier": dist.barrier,
        "allreduce": lambda: dist.all_reduce(a),
        "broadcast": lambda: dist.broadcast(a, 0),
        "reduce": lambda: dist.reduce(a, 0),
        "allgather": lambda: dist.all_gather_into_tensor(b, a_parts[0]),
        "gather": lambda: dist.gather(a_parts[0], b_parts if root else None, 0),
        "scatter": lambda: dist.scatter(b_parts[0], a_parts if root else None, 0),
        "reducescatter": lambda: dist.reduce_scatter_tensor(b_parts[0], a),
        "alltoall": lambda: dist.all_to_all_single(b, a),
    }[name], 1


def slowest_time(step, repeats):
    dist.barrier()
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    seconds = torch.tensor(time.perf_counter() - start, dtype=torch.float64)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return seconds.item()


def seconds_per_step(step, warm_up_seconds, round_seconds):
    repeats, spent = 1, 0
    while spent <= warm_up_seconds:
        seconds = slowest_time(step, repeats)
        spent += seconds
        repeats = max(2, min(10 * repeats, int(repeats * round_seconds / seconds)))
    return statistics.median(slowest_time(step, repeats) for _ in range(ROUNDS)) / repeats


def main(backend, warm_up_seconds, seconds, *labels):
    dist.init_process_group(backend)
    for label in labels:
        name, size = label.split(":")
        kind = between_pairs if name in ("pingpong", "oneway", "exchange", "window") else collective
        step, operations = kind(name, int(size) // 4)
        micros = 1e6 * seconds_per_step(step, float(warm_up_seconds), float(seconds) / ROUNDS) / operations
        if dist.get_rank() == 0:
            print(f"{label} {micros:.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
