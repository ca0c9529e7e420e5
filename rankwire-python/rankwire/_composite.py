"""The collectives that are made of other calls."""

from __future__ import annotations

import time
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor

from ._call import Call
from ._errors import MismatchError, PeerLostError, RankwireError, WaitTimeoutError
from ._work import Work

if TYPE_CHECKING:
    from ._group import ProcessGroup

# Monitored barriers take the highest tags in turn, so that a latecomer to one is not counted in the next.
_LAST_TAG = (1 << 31) - 1
_BARRIER_TAGS = 1024

_MAX_DIMENSIONS = 64


def monitored_barrier(group: ProcessGroup, timeout: timedelta, wait_all_ranks: bool) -> None:
    """Rank 0 hears from the others, and tells them how it went. The errors have Gloo's words, which programs match."""
    tag = _LAST_TAG - group.monitored_barriers % _BARRIER_TAGS
    group.monitored_barriers += 1
    if group.rank() == 0:
        _monitor(group, tag, timeout, wait_all_ranks)
        return
    absent = torch.zeros(1, dtype=torch.int32, device="cpu")
    failure = (
        f"Rank {group.rank()} successfully reached monitoredBarrier, but received errors while waiting for send/recv"
        " from rank 0: "
    )
    try:
        group.send([absent], 0, tag).wait()
        group.recv([absent], 0, tag).wait()
    except RankwireError as error:
        error.args = (failure + str(error),)
        raise
    if absent:
        raise WaitTimeoutError(f"{failure}rank {absent.item()} did not arrive in time")


def _monitor(group: ProcessGroup, tag: int, timeout: timedelta, wait_all_ranks: bool) -> None:
    millis = timeout // timedelta(milliseconds=1)
    if timeout <= timedelta(0) and group.size() > 1:
        raise WaitTimeoutError(f"Rank 0 timed out in monitoredBarrier after {millis} ms; give it a longer timeout")
    end_seconds = time.monotonic() + timeout.total_seconds()
    arrivals = {
        rank: group.recv([torch.zeros(1, dtype=torch.int32, device="cpu")], rank, tag)
        for rank in range(1, group.size())
    }
    absent: dict[int, RankwireError] = {}
    for rank, arrival in arrivals.items():
        try:
            arrival.wait(timedelta(seconds=max(1e-6, end_seconds - time.monotonic())))
        except (WaitTimeoutError, PeerLostError) as error:
            arrival.cancel()
            absent[rank] = error
    verdict = torch.tensor([min(absent, default=0)], dtype=torch.int32, device="cpu")
    for rank in arrivals:
        if not isinstance(absent.get(rank), PeerLostError):
            group.send([verdict], rank, tag).exception()
    if absent:
        first = absent[min(absent)]
        who = "Ranks " + ", ".join(map(str, absent)) if wait_all_ranks else f"Rank {min(absent)}"
        first.args = (f"{who} failed to pass monitoredBarrier in {millis} ms: {first}",)
        raise first


def sparse_all_reduce(group: ProcessGroup, call: Call, tensor: Tensor, operator: Any) -> Work:
    """Every rank gets all the others' elements, and adds them in rank order. It returns once that is done."""
    if getattr(operator, "op", operator) != dist.ReduceOp.SUM:
        raise call.refusal("a sparse tensor can only be summed; use ReduceOp.SUM, or a dense tensor")
    own = tensor.detach().coalesce()
    header = [own._nnz(), own.sparse_dim(), own.dim(), *own.shape]
    padded = torch.tensor(header + [0] * (3 + _MAX_DIMENSIONS - len(header)), device="cpu")
    headers = torch.stack(_gather(group, padded, [padded.shape] * group.size()))
    if not headers[:, 1:].eq(padded[1:]).all():
        shapes = [f"{row[3 : 3 + row[2]]} with {row[1]} sparse dimensions" for row in headers.tolist()]
        raise MismatchError(f"rank {group.rank()}: all_reduce: the ranks' shapes must be equal, and are {shapes}")
    counts = headers[:, 0].tolist()
    indices = _gather(group, own.indices(), [(own.sparse_dim(), count) for count in counts])
    values = _gather(group, own.values(), [(count, *own.values().shape[1:]) for count in counts])
    total = torch.sparse_coo_tensor(torch.cat(indices, 1), torch.cat(values), own.shape, check_invariants=True)
    with torch.no_grad():
        tensor.copy_(total.coalesce())
    if not tensor.is_cpu:
        torch.cuda.current_stream(tensor.device).synchronize()
    return Work((tensor,))


def _gather(group: ProcessGroup, tensor: Tensor, shapes: list[Any]) -> list[Tensor]:
    parts = [tensor.new_empty(shape) for shape in shapes]
    group.allgather(parts, tensor).wait()
    return parts
