"""Ranks 2 and 3 of the job that compare starts, and the twin of Pair.java."""

import sys
import time

import torch
import torch.distributed as dist

PAIRS = [[2, 3], [0, 2], [0, 1]]
TURN_SECONDS, WARM_UP_SECONDS = 0.1, 0.4


def step(members, group, t, ping_pong):
    if not ping_pong:
        dist.all_reduce(t, group=group)
    elif rank == members[0]:
        dist.send(t, members[1], group)
        dist.recv(t, members[1], group)
    else:
        dist.recv(t, members[0], group)
        dist.send(t, members[0], group)


def turn(members, group, name, t, seconds):
    ping_pong = name.startswith("pingpong")
    batch = max(1, min((16 << 20) // (4 * t.numel()), 100))
    steps = spent = 0
    more = torch.ones(1, dtype=torch.int32)
    dist.barrier(group)
    while more.item():
        start = time.perf_counter()
        for _ in range(batch):
            step(members, group, t, ping_pong)
        spent += time.perf_counter() - start
        steps += 2 * batch if ping_pong else batch
        more[0] = spent < seconds
        dist.broadcast(more, members[0], group)
    return spent * 1e6 / steps


torch.set_num_threads(1)
dist.init_process_group("gloo")
rank = dist.get_rank()
groups = [dist.new_group(members) for members in PAIRS]
for name in sys.argv[2:]:
    tensor = torch.zeros(int(name.split(":")[1]) // 4)
    for number in range(1 + int(sys.argv[1])):
        for pair, (members, group) in enumerate(zip(PAIRS, groups, strict=True)):
            if rank in members:
                micros = turn(members, group, name, tensor, TURN_SECONDS if number else WARM_UP_SECONDS)
                if rank == members[0] and number:
                    print("result", name, pair, micros, flush=True)
            dist.barrier()
dist.destroy_process_group()
