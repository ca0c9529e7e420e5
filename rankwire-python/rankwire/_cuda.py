"""When a world gets NCCL, and what a call with CUDA tensors asks of PyTorch.

The engine starts such a call after the work that is on the current stream, and ends it when the GPU has finished. Until
then the call refers to its tensors. So no stream has to wait for a result, and the caching allocator needs no notice.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence

import torch

_BACKEND = "RANKWIRE_BACKEND"
_INTERFACES = "NCCL_SOCKET_IFNAME"

# Whether the latest default group has NCCL without the variable.
_took_nccl = False


@contextlib.contextmanager
def choosing_backend(size: int, device_id: torch.device | None) -> Iterator[None]:
    """Sets the variables under which the default group starts. No group of PyTorch's has hosts that this one lacks."""
    global _took_nccl
    _took_nccl = not _setting(_BACKEND) and _suits_nccl(size, device_id)
    if _took_nccl:
        os.environ[_BACKEND] = "nccl"
    if _setting(_BACKEND) == "nccl" and not _setting(_INTERFACES) and _setting("RANKWIRE_TRUSTED_NETWORK") != "true":
        # Nothing else keeps NCCL on loopback. It stays, since NCCL reads it at its first use.
        os.environ[_INTERFACES] = "=lo"
    try:
        yield
    finally:
        if _took_nccl:
            # The program's later worlds and its children choose for themselves.
            del os.environ[_BACKEND]


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _suits_nccl(size: int, device_id: torch.device | None) -> bool:
    """Every rank must come to the same answer before they meet, and a program for the CPU must not start the driver."""
    return (
        device_id is not None
        and device_id.type == "cuda"
        and _setting("LOCAL_WORLD_SIZE") == str(size)
        and 1 < size <= torch.cuda.device_count()
        and os.environ.get(_INTERFACES, "") in ("", "lo", "=lo")
        and not os.environ.get("NCCL_COMM_ID")
        and _setting("NCCL_COMM_BLOCKING") in ("", "0")
        and _has_loaded_nccl()
    )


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


@functools.cache
def warn_unless_backend_is_chosen() -> None:
    if not _setting(_BACKEND) and not _took_nccl:
        warnings.warn(
            "rankwire reduces CUDA tensors on the CPU, which is slow. To use NCCL, give every rank"
            " RANKWIRE_BACKEND=nccl. If ranks share a GPU, which NCCL refuses, set RANKWIRE_BACKEND=rankwire to"
            " silence this",
            stacklevel=1,
        )
