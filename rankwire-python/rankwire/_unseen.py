"""Adds waits to the functions of PyTorch's that use a tensor's memory without showing that to its guard."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from . import _engine, _guard, _uses

# These move a storage to shared memory and free the old. A queue of multiprocessing calls one for each tensor.
_MOVES = ("_share_fd_cpu_", "_share_filename_cpu_")


def add_waits() -> None:
    # It checks the gradients that backward() and grad() are given.
    _precede(torch.autograd, "_make_grads", _await_gradients)
    for name in _MOVES:
        _precede(torch.UntypedStorage, name, _await_storage)


def _precede(owner: Any, name: str, wait: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def waiting(*args: Any, **kwargs: Any) -> Any:
        if _uses.are_any():
            wait(*args)
        return original(*args, **kwargs)

    setattr(owner, name, waiting)


def _await_gradients(_outputs: Any, gradients: Any, *_: Any) -> None:
    _guard.await_guarded(gradients, writes=False)


def _await_storage(storage: torch.UntypedStorage, *_: Any) -> None:
    """One that is shared already stays where it is, and no operation goes on in a forked child."""
    if storage.device.type == "cpu" and not storage.is_shared() and not _engine.is_forked():
        start = storage.data_ptr()
        for use in _guard.uses_near(start, start + storage.nbytes()):
            if use.writes:
                # This may be a queue's own thread, which would only print an error.
                use.work.wait_and_keep_error()
            use.work.wait()
