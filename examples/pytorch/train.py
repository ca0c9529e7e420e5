"""Trains a classifier with DistributedDataParallel on the batches that Loader.java, rank 0, sends."""

import os

import torch
import torch.distributed as dist
from torch import nn

LOADER = 0
SETUP, POINTS, LABELS, LOSS = range(4)


def receive(tag, *shape, dtype=torch.float32):
    tensor = torch.empty(shape, dtype=dtype)
    dist.recv(tensor, LOADER, tag=tag)
    return tensor


def train(trainers):
    steps, batch = receive(SETUP, 2, dtype=torch.int64).tolist()
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    model = nn.parallel.DistributedDataParallel(network, process_group=trainers)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)

    for _ in range(steps):
        points, labels = receive(POINTS, batch, 2), receive(LABELS, batch, dtype=torch.int64)
        loss = nn.functional.cross_entropy(model(points), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        mean = loss.detach() / trainers.size()
        dist.all_reduce(mean, group=trainers)
        if trainers.rank() == 0:
            dist.send(mean, LOADER, tag=LOSS)


# `rankwire run --backend gloo` sets the variable.
dist.init_process_group(os.environ.get("RANKWIRE_BACKEND", "rankwire"))
train(dist.new_group(list(range(1, dist.get_world_size()))))
dist.destroy_process_group()
