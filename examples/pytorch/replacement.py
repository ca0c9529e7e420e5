"""Data-parallel training in which a lost rank is replaced. The result is that of an unbroken run, bit for bit.

With the argument N, rank N crashes at step 20:

    rankwire run -n 3 --max-replacements 1 python examples/pytorch/replacement.py 0
"""

import hashlib
import os
import sys

import torch
import torch.distributed as dist
from torch import nn

import rankwire

STEPS = 50

dist.init_process_group("rankwire")
rank, size = dist.get_rank(), dist.get_world_size()
is_replacement = rank in rankwire.newcomers()
crashes = sys.argv[1:] == [str(rank)] and not is_replacement


def build():
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 1))
    return model, torch.optim.Adam(model.parameters(), lr=0.01)


torch.manual_seed(0)
model, optimizer = build()
step = -1 if is_replacement else 0


def catch_up():
    """The failed step may have finished on some survivors, so all take the state of the one that is furthest on."""
    global model, optimizer, step
    steps = torch.zeros(size, dtype=torch.int64)
    steps[rank] = step
    dist.all_reduce(steps)
    if steps.max() < 0:
        raise RuntimeError("all the ranks that had the weights are lost")
    state = [model.state_dict(), optimizer.state_dict()]
    dist.broadcast_object_list(state, src=int(steps.argmax()))
    # A new model, since the old one keeps the hooks of a DistributedDataParallel whose step has failed.
    model, optimizer = build()
    model.load_state_dict(state[0])
    optimizer.load_state_dict(state[1])
    step = int(steps.max())


def train():
    global step
    parallel = nn.parallel.DistributedDataParallel(model)
    while step < STEPS:
        if crashes and step == 20:
            os._exit(1)
        # A batch depends only on the step and the rank, so a replacement reads what its predecessor would have.
        points = torch.randn(16, 2, generator=torch.Generator().manual_seed(step * size + rank))
        optimizer.zero_grad()
        nn.functional.mse_loss(parallel(points), points.prod(1, keepdim=True)).backward()
        optimizer.step()
        step += 1


while step < STEPS:
    try:
        catch_up()
        train()
    except rankwire.PeerLostError:
        rankwire.repair()

weights = nn.utils.parameters_to_vector(model.parameters()).tolist()
print(f"after {step} steps the weights have the digest {hashlib.sha256(str(weights).encode()).hexdigest()[:24]}")
dist.destroy_process_group()
