"""Adds the ranks' numbers.

torchrun --nproc-per-node 3 examples/pytorch/sum.py
"""

import torch
import torch.distributed as dist

dist.init_process_group("rankwire")
t = torch.full([4], float(dist.get_rank()))
dist.all_reduce(t)
print(t)
