"""Rankwire as a backend of ``torch.distributed``: ``init_process_group("rankwire")`` needs no import of this package.

PyTorch loads this module at every ``import torch``, so it imports nothing until a name is used.
"""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._errors import (
        DeadlockError,
        MismatchError,
        PeerLostError,
        RankwireError,
        TensorInUseError,
        WaitTimeoutError,
    )
    from ._memory import empty, recv_new, zeros
    from ._repair import newcomers, repair

__all__ = [
    "DeadlockError",
    "MismatchError",
    "PeerLostError",
    "RankwireError",
    "TensorInUseError",
    "WaitTimeoutError",
    "empty",
    "newcomers",
    "recv_new",
    "register",
    "repair",
    "zeros",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rankwire' has no attribute {name!r}")
    module = "._errors" if name.endswith("Error") else "._repair" if name in ("newcomers", "repair") else "._memory"
    return getattr(importlib.import_module(module, __name__), name)


def __dir__() -> list[str]:
    return __all__


@functools.cache
def register() -> None:
    """Makes the backend known to PyTorch, which calls this itself unless ``TORCH_DEVICE_BACKEND_AUTOLOAD`` is 0."""
    from . import _registration

    _registration.register()
