"""PyTorch's own ways to train give the results that they give on Gloo, but for the order of three summands."""

import contextlib
import functools
import os
import threading
import time
import unittest.mock

import pytest
import torch
import torch._dynamo
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from ranks import on_ranks
from torch import nn
from torch.distributed._shard import sharded_tensor
from torch.distributed._shard.sharding_spec import ChunkShardingSpec
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Shard, distribute_tensor
from torch.nn.parallel import DistributedDataParallel

import rankwire._futures


@functools.cache
def gloo():
    return dist.new_group(backend="gloo")


def agree(train):
    torch.testing.assert_close(train(dist.group.WORLD), train(gloo()))


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 60), nn.ReLU(), nn.Linear(60, 6), nn.Linear(6, 6))


def trained(model, steps=3, optimizer=None, inputs=lambda: torch.rand(4, 6)):
    torch.manual_seed(dist.get_rank())
    optimizer = optimizer or torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        model(inputs()).square().mean().backward()
        optimizer.step()
    return [p.full_tensor() if isinstance(p, DTensor) else p for p in model.parameters()]


@pytest.mark.parametrize("option", ["broadcast_buffers", "static_graph", "find_unused_parameters"])
@on_ranks
def test_ddp(option):
    def train(group):
        model = network()
        model.unused = nn.Parameter(torch.ones(1), requires_grad=option != "broadcast_buffers")
        return trained(DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.001, **{option: True}))

    agree(train)


@pytest.mark.parametrize("hook", ["plain", "power"])
@on_ranks
def test_ddp_with_a_hook(hook):
    def train(group):
        model = DistributedDataParallel(network(), process_group=group)
        if hook == "plain":
            model.register_comm_hook(group, default_hooks.allreduce_hook)
        else:
            state = powerSGD_hook.PowerSGDState(group, start_powerSGD_iter=2)
            model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
        return trained(model, steps=4)

    agree(train)


@pytest.mark.parametrize("divides_by_all", [True, False])
@on_ranks
def test_ddp_with_uneven_inputs(divides_by_all):
    def train(group):
        model = DistributedDataParallel(network(), process_group=group)
        with model.join(divide_by_initial_world_size=divides_by_all):
            trained(model, steps=2 + dist.get_rank())
        return list(model.parameters())

    agree(train)


@on_ranks
def test_ddp_with_sparse_gradients():
    def train(group):
        torch.manual_seed(0)
        model = DistributedDataParallel(nn.Embedding(9, 2, sparse=True), process_group=group)
        return trained(model, inputs=lambda: torch.randint(9, [4]))

    agree(train)


@on_ranks
def test_a_sharded_tensor_is_gathered():
    sharded = sharded_tensor.ones(ChunkShardingSpec(0, [f"rank:{rank}/cpu" for rank in range(3)]), 6, 2)
    whole = torch.zeros(6, 2) if dist.get_rank() == 0 else None
    sharded.gather(0, whole)
    assert whole is None or whole.eq(1).all()


def summed_later(gradient):
    return dist.all_reduce(gradient.clone(), async_op=True).get_future()


@on_ranks
def test_a_hook_that_waits_for_a_future_in_cpp_does_not_need_the_slow_look():
    def summed(gradient):
        return torch.futures.wait_all([summed_later(gradient)])[0][0]

    leaf = torch.ones(2, requires_grad=True)
    leaf.register_hook(summed)
    with unittest.mock.patch("rankwire._futures._look"):
        (2 * leaf).sum().backward()
    assert leaf.grad.tolist() == [6, 6]


def compute_until(condition):
    while not condition():
        torch.ones(100).sum()


@on_ranks
def test_callbacks_wait_for_the_end_of_a_pass_that_is_only_slow():
    def hook(gradient):
        summed_later(gradient).then(lambda _: events.append("callback"))
        compute_until(lambda: looks.call_count >= 3)
        events.append("computed")

    events, leaf = [], torch.ones(2, requires_grad=True)
    leaf.register_hook(hook)
    with unittest.mock.patch("rankwire._futures._look", wraps=rankwire._futures._look) as looks:
        (2 * leaf).sum().backward()
    assert events == ["computed", "callback"]


@pytest.mark.parametrize("how", ["sleeps", "polls", "spins", "raises"])
@on_ranks
def test_callbacks_run_if_a_pass_does_not_reach_its_end(how):
    def hook(gradient):
        future = summed_later(gradient).then(lambda _: called.set())
        if how == "raises":
            raise ArithmeticError
        called.wait() if how == "sleeps" else compute_until(future.done if how == "polls" else called.is_set)

    called, leaf = threading.Event(), torch.ones(2, requires_grad=True)
    leaf.register_hook(hook)
    longest = unittest.mock.patch("rankwire._futures._LONGEST_PASS_SECONDS", 0 if how == "spins" else 1000)
    with longest, contextlib.suppress(ArithmeticError):
        (2 * leaf).sum().backward()
    end_seconds = time.monotonic() + 20
    compute_until(lambda: called.is_set() or time.monotonic() > end_seconds)
    assert called.is_set()


@on_ranks
def test_zero():
    def train(group):
        model = DistributedDataParallel(network(), process_group=group)
        return trained(model, optimizer=ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, group, lr=0.1))

    agree(train)


def sharded(group):
    model, mesh = network(), DeviceMesh.from_group(group, "cpu")
    fully_shard(model[0], mesh=mesh)
    return fully_shard(model, mesh=mesh)


@on_ranks
def test_fsdp2():
    # Against DDP, since FSDP2 on Gloo itself differs from that in PyTorch 2.8.
    expected = trained(DistributedDataParallel(network(), process_group=gloo()))
    torch.testing.assert_close(trained(sharded(dist.group.WORLD)), expected)


@on_ranks
def test_dtensor():
    def multiply(group):
        torch.manual_seed(0)
        mesh = DeviceMesh.from_group(group, "cpu")
        left, right = (distribute_tensor(torch.rand(7, 7), mesh, [Shard(dim)]) for dim in (1, 0))
        return (left @ right).redistribute(mesh, [Shard(0)]).redistribute(mesh, [Shard(1)]).full_tensor()

    agree(multiply)


@on_ranks
def test_pipelining():
    def train(group):
        rank = dist.get_rank()
        torch.manual_seed(rank)
        layer = nn.Linear(6, 6)
        schedule = Schedule1F1B(PipelineStage(layer, rank, 3, torch.device("cpu"), group=group), 4, nn.MSELoss())
        for _ in range(2):
            schedule.step(*[torch.rand(8, 6)] * (rank == 0), target=torch.ones(8, 6) if rank == 2 else None)
        return layer.weight.grad

    agree(train)


@pytest.mark.parametrize("waits", [True, False])
@on_ranks
def test_checkpoints(waits):
    saved, loaded, folder = sharded(dist.group.WORLD), sharded(dist.group.WORLD), f"{os.environ['HOME']}/saved{waits}"
    expected = trained(saved)
    if waits:
        checkpoint.save(saved.state_dict(), checkpoint_id=folder)
    else:
        checkpoint.async_save(saved.state_dict(), checkpoint_id=folder).result()
    checkpoint.load(loaded.state_dict(), checkpoint_id=folder)
    torch.testing.assert_close(trained(loaded, steps=0), expected, rtol=0, atol=0)


@on_ranks
def test_a_compiled_function_waits_for_its_argument():
    doubled, tensor = torch.compile(lambda t: 2 * t, backend="eager"), torch.zeros(2)
    dist.irecv(tensor, (dist.get_rank() - 1) % 3)
    dist.barrier()
    dist.send(torch.ones(2), (dist.get_rank() + 1) % 3)
    assert doubled(tensor).tolist() == [2, 2] and type(tensor) is torch.Tensor
