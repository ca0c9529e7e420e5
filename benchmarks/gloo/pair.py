"""One rank of a pair, the twin of Pair.java."""
import sys
import time

import torch
import torch.distributed as dist

WARM_UP_SECONDS, SECONDS = 1, 0.5


def ping_pong(t):
    if rank == 0:
        dist.send(t, 1)
        dist.recv(t, 1)
    else:
        dist.recv(t, 0)
        dist.send(t, 0)


def median_time(step, t, seconds):
    steps = max(1, min((4 << 20) // (4 * t.numel()), 100))
    times = []
    more = torch.ones(1, dtype=torch.int32)
    while more.item():
        start = time.perf_counter()
        for _ in range(steps):
            step(t)
        times.append(time.perf_counter() - start)
        more[0] = len(times) < 5 or sum(times) < seconds
        dist.broadcast(more, 0)
    return sorted(times)[len(times) // 2] / steps


torch.set_num_threads(1)
dist.init_process_group("gloo")
rank = dist.get_rank()
for name in sys.argv[1:]:
    case, size = name.split(":")
    step = ping_pong if case == "pingpong" else dist.all_reduce
    tensor = torch.zeros(int(size) // 4)
    median_time(step, tensor, WARM_UP_SECONDS)
    micros = median_time(step, tensor, SECONDS) * 1e6 / (2 if case == "pingpong" else 1)
    if rank == 0:
        print("result", name, micros, flush=True)
dist.destroy_process_group()
