"""A fast sender, a slow receiver, and 100 tiles of 108 MiB. Nobody closes anything, and rank 0 exits as soon as it can.

All tiles arrive, and neither rank's memory grows with their number.

    torchrun --nproc-per-node 2 examples/pytorch/tiles.py
"""

import time

import torch
import torch.distributed as dist

dist.init_process_group("rankwire")
dist.new_group([0])
dist.new_group([1])
tile = torch.empty(1, 3, 3072, 3072)
for i in range(100):
    if dist.get_rank() == 0:
        dist.send(torch.full((1, 3, 3072, 3072), float(i)), dst=1, tag=i)
    else:
        dist.recv(tile, src=0, tag=i)
        print(f"tile {i}: {tile[0, 0, 0, 0]} ... {tile[0, -1, -1, -1]}")
        time.sleep(0.02)
