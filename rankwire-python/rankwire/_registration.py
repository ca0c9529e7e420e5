"""What ``import torch`` runs. It must be quick, start nothing, and work on any release of PyTorch."""

from __future__ import annotations

import atexit
import functools
import re
import sys
from datetime import timedelta
from typing import Any

NAME = "rankwire"

# From this release on, PyTorch tells a backend whether a collective is asynchronous.
OLDEST_TORCH = (2, 8)


def register() -> None:
    import torch.distributed as dist

    if not dist.is_available():
        return
    dist.Backend.register_backend(NAME, _create, extended_api=True, devices=["cpu", "cuda"])
    _admit_to_monitored_barrier(dist)
    atexit.register(_Exit().begin)


def is_own_group(group: Any) -> bool:
    """None stands for the world."""
    chosen = sys.modules["torch.distributed"].group.WORLD if group is None else group
    return type(chosen).__module__ == "rankwire._group"


def _create(options: Any, _backend_options: Any) -> Any:
    import torch

    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST_TORCH:
        raise RuntimeError(
            f"the backend rankwire needs PyTorch {OLDEST_TORCH[0]}.{OLDEST_TORCH[1]} or later, and this is"
            f" {torch.__version__}; upgrade PyTorch, or use gloo"
        )
    # PyTorch does not pass the other devices' backends, and would silently drop them for a group written in Python.
    config = sys._getframe(1).f_locals.get("backend_config")
    if config is not None and set(config.get_device_backend_map().values()) != {NAME}:
        raise ValueError(
            f'rank {options.group_rank}: the backend "{config}" cannot work, because PyTorch gives a group that is'
            ' written in Python the tensors of every device. Use "rankwire", which takes CUDA tensors too; or start'
            ' with the other backend, and make a group with new_group(backend="rankwire")'
        )
    if not torch.cuda.device_count():
        # A sharded tensor would gather on a GPU.
        torch.distributed.Backend.backend_capability[NAME] = ["cpu"]
    from . import _lifecycle

    return _lifecycle.create(options)


class _Exit:
    """Closes the worlds after all other exit handlers, which may still use them.

    CPython drops its handlers once it has run them all, and nothing else may refer to this object.
    """

    lifecycle: Any = None

    def begin(self) -> None:
        lifecycle, uncaught = sys.modules.get("rankwire._lifecycle"), _uncaught()
        if lifecycle is None or uncaught is None:
            self.lifecycle = lifecycle
        else:
            # Another handler may take long, and the peers are waiting.
            lifecycle.close_at_exit(uncaught)

    def __del__(self) -> None:
        if self.lifecycle is not None:
            self.lifecycle.close_at_exit(None)


def _uncaught() -> BaseException | None:
    """A prompt and pytest also set these variables, for exceptions that have ended nothing."""
    outermost = getattr(sys, "last_traceback", None)
    if (
        outermost is None
        or hasattr(sys, "ps1")
        or outermost.tb_frame.f_globals["__name__"] not in ("__main__", "runpy")
    ):
        return None
    return sys.last_value


def _admit_to_monitored_barrier(dist: Any) -> None:
    """PyTorch's function refuses every backend that is not named gloo."""
    original = dist.monitored_barrier

    @functools.wraps(original)
    def monitored_barrier(group: Any = None, timeout: Any = None, wait_all_ranks: bool = False) -> Any:
        if not is_own_group(group):
            return original(group, timeout, wait_all_ranks)
        limit = timedelta(seconds=timeout) if isinstance(timeout, (int, float)) else timeout
        return (dist.group.WORLD if group is None else group).monitored_barrier(limit, wait_all_ranks)

    dist.monitored_barrier = dist.distributed_c10d.monitored_barrier = monitored_barrier
