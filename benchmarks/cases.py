"""The cases of rankwire bench for a backend of PyTorch, with its mean taken in the same way.

Usage, as each rank of a job: python cases.py BACKEND fresh|unchanged WARM_UP_SECONDS SECONDS NAME:BYTES...
"""

import functools
import statistics
import sys
import time

import torch
import torch.distributed as dist

WINDOW = 64
WINDOW_BYTES = 64 << 20
ROUNDS = 11
LINE = 16


def touching(fresh, inputs, outputs):
    """Returns what writes a word of each cache line of the inputs, and what reads one of each of the outputs."""
    # PyTorch would take longer to touch a single line than Rankwire to send it.
    written, used = ([t[::LINE] for t in tensors if fresh and len(t) > LINE] for tensors in (inputs, outputs))

    def write():
        for view in written:
            view.fill_(1)

    def read():
        for view in used:
            view.sum()

    return write, read


def in_turn(*calls):
    def step():
        for call in calls:
            call()

    return step


def between_pairs(name, count, fresh):
    """Returns a step, and the number by which its time is divided."""
    rank, half = dist.get_rank(), dist.get_world_size() // 2
    first = rank < half
    peer = rank + half if first else rank - half
    slots = max(1, min(WINDOW, WINDOW_BYTES // max(1, 4 * count))) if name == "window" else 1
    both_ways = name in ("pingpong", "exchange")
    inputs = [torch.zeros(count) for _ in range(slots if first or both_ways else 0)]
    outputs = [torch.zeros(count) for _ in range(slots if not first or both_ways else 0)]
    write, read = touching(fresh, inputs, outputs)
    receipt = torch.zeros(1)
    send = functools.partial(dist.send, inputs[0] if inputs else receipt, peer)
    receive = functools.partial(dist.recv, outputs[0] if outputs else receipt, peer)

    def exchange():
        for request in dist.isend(inputs[0], peer), dist.irecv(outputs[0], peer):
            request.wait()

    def burst():
        post = dist.isend if first else dist.irecv
        for request in [post(tensor, peer, tag=tag) for tag, tensor in enumerate(inputs or outputs)]:
            request.wait()

    if rank >= 2 * half:
        step = in_turn()
    elif name == "exchange":
        step = in_turn(write, exchange, read)
    elif name == "window":
        step = in_turn(write, burst, read, receive if first else send)
    else:
        step = in_turn(write, send, receive, read) if first else in_turn(receive, read, write, send)
    return step, 2 if name == "pingpong" else slots


def collective(name, count, fresh):
    a, b = torch.zeros(count), torch.zeros(count)
    a_parts, b_parts = (list(whole.tensor_split(dist.get_world_size())) for whole in (a, b))
    a_part, b_part, root = a_parts[0], b_parts[0], dist.get_rank() == 0
    call, inputs, outputs = {
        "barrier": (dist.barrier, [], []),
        "allreduce": (lambda: dist.all_reduce(a), [a], [a]),
        "broadcast": (lambda: dist.broadcast(a, 0), [a] * root, [a] * (not root)),
        "reduce": (lambda: dist.reduce(a, 0), [a], [a] * root),
        "allgather": (lambda: dist.all_gather_into_tensor(b, a_part), [a_part], [b]),
        "gather": (lambda: dist.gather(a_part, b_parts if root else None, 0), [a_part], [b] * root),
        "scatter": (lambda: dist.scatter(b_part, a_parts if root else None, 0), [a] * root, [b_part]),
        "reducescatter": (lambda: dist.reduce_scatter_tensor(b_part, a), [a], [b_part]),
        "alltoall": (lambda: dist.all_to_all_single(b, a), [a], [b]),
    }[name]
    write, read = touching(fresh, inputs, outputs)
    return in_turn(write, call, read), 1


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


def main(backend, data, warm_up_seconds, seconds, *labels):
    dist.init_process_group(backend)
    for label in labels:
        name, size = label.split(":")
        kind = between_pairs if name in ("pingpong", "oneway", "exchange", "window") else collective
        step, operations = kind(name, int(size) // 4, data == "fresh")
        micros = 1e6 * seconds_per_step(step, float(warm_up_seconds), float(seconds) / ROUNDS) / operations
        if dist.get_rank() == 0:
            print(f"{label} {micros:.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
