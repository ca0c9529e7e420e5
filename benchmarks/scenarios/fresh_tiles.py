"""FreshTiles.java on PyTorch's Gloo, which frees each tile as its last reference goes."""

import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
start = time.perf_counter()
for i in range(100):
    if dist.get_rank() == 0:
        dist.send(torch.full((1, 3, 3072, 3072), float(i)), 1, tag=i)
    else:
        tile = torch.zeros(1, 3, 3072, 3072)
        dist.recv(tile, 0, tag=i)
        assert tile[0, -1, -1, -1] == i
dist.barrier()
if dist.get_rank() == 0:
    print(f"Gloo: {time.perf_counter() - start:.2f} s")
dist.destroy_process_group()
