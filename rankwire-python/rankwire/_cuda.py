"""When a world gets NCCL, and what a call with CUDA tensors asks of PyTorch.

The engine starts such a call after the work that is on the current stream, and ends it when the GPU has finished. Until
then the call refers to its tensors. So no stream has to wait for a result, and the caching allocator needs no notice.
"""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import warnings
from collections.abc import Callable, Sequence

import torch
import torch.distributed as dist

from ._engine import Op, call, is_switched_on, last_text, text_of

_BACKEND = "RANKWIRE_BACKEND"
_INTERFACES = "NCCL_SOCKET_IFNAME"

# Nothing else keeps NCCL on loopback. Once set it stays, since NCCL reads it at its first use.
_LOOPBACK = {_INTERFACES: "=lo"}

_choosing = threading.Lock()


def prepare_backend() -> None:
    """Sets the variables under which the default group starts. No group of PyTorch's has hosts that this one lacks."""
    if _setting(_BACKEND) == "nccl" and _is_unconfined():
        os.environ.update(_LOOPBACK)


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _is_unconfined() -> bool:
    return not _setting(_INTERFACES) and not is_switched_on("RANKWIRE_TRUSTED_NETWORK")


class Route:
    """Gives a world NCCL at its first call on a GPU, so that a program for the CPU never meets it."""

    def __init__(self, size: int, is_default: bool) -> None:
        self._is_default = is_default
        self._is_chosen = size == 1
        self._obstacle = ""

    def choose(self, handle: int, reduces: bool) -> None:
        if not self._is_chosen:
            with _choosing:
                if not self._is_chosen and not _setting(_BACKEND):
                    self._obstacle = self._prefer_nccl(handle)
                self._is_chosen = True
        if reduces and self._obstacle:
            obstacle, self._obstacle = self._obstacle, ""
            warnings.warn(f"rankwire reduces CUDA tensors on the CPU, and not by NCCL: {obstacle}", stacklevel=1)

    def _prefer_nccl(self, handle: int) -> str:
        choice = f"set {_BACKEND} to nccl to use it all the same, or to rankwire to silence this"
        if not self._is_default or any("nccl" in name for name, _ in dist.distributed_c10d._world.pg_map.values()):
            # Two users of NCCL can deadlock each other, and the first has chosen where it listens.
            return f"the program has another backend's groups, which may use NCCL themselves; {choice}"
        if not _has_loaded_nccl():
            return f"this PyTorch has not loaded libnccl.so.2; {choice}"
        added = _LOOPBACK if _is_unconfined() else {}
        variables = text_of({**os.environ, **added})
        call(Op.PREFER_NCCL, handle, *variables.words)
        obstacle = last_text()
        if not obstacle:
            os.environ.update(added)
        return obstacle


def _has_loaded_nccl() -> bool:
    try:
        ctypes.CDLL("libnccl.so.2", os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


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
