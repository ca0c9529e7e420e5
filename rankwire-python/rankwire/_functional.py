"""The functional collective that PyTorch's C++ cannot pass to a group written in Python. Compiled models use it."""

from __future__ import annotations

from typing import Any

import torch
from torch._C._distributed_c10d import _register_work, _resolve_process_group

from ._group import ProcessGroup

_NAME = "all_gather_into_tensor_out"

# A kernel lasts as long as its library.
_library = torch.library.Library("_c10d_functional", "IMPL")


def register() -> None:
    for device in ("CPU", "CUDA"):
        _library.impl(_NAME, _all_gather_out, device)


def _all_gather_out(tensor: torch.Tensor, size: int, group: Any, *, out: torch.Tensor) -> Any:
    resolved = _resolve_process_group(group) if isinstance(group, str) else group
    if not isinstance(resolved, ProcessGroup):
        pytorchs = getattr(torch.ops._c10d_functional, _NAME).default
        return pytorchs._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, tensor, size, group, out=out)
    _register_work(out, resolved.all_gather_single(out, tensor))
    return out
