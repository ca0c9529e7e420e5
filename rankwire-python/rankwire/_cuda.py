"""What a call with CUDA tensors asks of PyTorch.

The engine starts such a call after the work that is on the current stream, and ends it when the GPU has finished. Until
then the call refers to its tensors. So no stream has to wait for a result, and the caching allocator needs no notice.
"""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Sequence

import torch


def current_stream(device: torch.device) -> int:
    handle: int = torch.cuda.current_stream(device).cuda_stream
    return handle


def run_to_end(device: torch.device, steps: Sequence[Callable[[], object]]) -> None:
    """Any thread may end a call, and the program may have queued much since it began, so these get a stream."""
    stream = _side_stream(device)
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream):
            for step in steps:
                step()
    finally:
        stream.synchronize()


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


@functools.cache
def warn_unless_backend_is_chosen() -> None:
    if not os.environ.get("RANKWIRE_BACKEND", "").strip():
        warnings.warn(
            "rankwire reduces CUDA tensors on the CPU, which is slow. To use NCCL, give every rank"
            " RANKWIRE_BACKEND=nccl, and on one host NCCL_SOCKET_IFNAME=lo. If ranks share a GPU, which NCCL refuses,"
            " set RANKWIRE_BACKEND=rankwire to silence this",
            stacklevel=1,
        )
