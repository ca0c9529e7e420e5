"""Tensors in the engine's shared memory."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from . import _blocks, _engine
from ._call import DTYPES
from ._engine import ANY_SOURCE, Op, call
from ._group import ProcessGroup


def zeros(*size: Any, dtype: torch.dtype | None = None, requires_grad: bool = False) -> torch.Tensor:
    """Like ``torch.zeros``, in memory that the ranks on this host can reach, so that its messages are copied once."""
    model = torch.empty(*size, dtype=dtype, device="meta")
    _blocks.reclaim()
    return _tensor_at(call(Op.ALLOCATE, model.nbytes), model.dtype, model.shape).requires_grad_(requires_grad)


def empty(*size: Any, dtype: torch.dtype | None = None, requires_grad: bool = False) -> torch.Tensor:
    """Like ``zeros``, with no promise about the values."""
    return zeros(*size, dtype=dtype, requires_grad=requires_grad)


def recv_new(src: int | None = None, group: Any = None, tag: int = 0) -> torch.Tensor:
    """Receives a message into a new tensor of the sender's dtype and shape. Its arguments are ``dist.recv``'s."""
    chosen = dist.group.WORLD if group is None else group
    if not isinstance(chosen, ProcessGroup):
        raise ValueError(f'recv_new needs a group of the backend "rankwire" that this rank is in, and got {chosen}')
    source = ANY_SOURCE if src is None else dist.get_group_rank(chosen, src)
    _blocks.reclaim()
    address = call(Op.RECV_NEW, chosen.handle, True, source, tag)
    code, *shape = map(int, _engine.last_text().split())
    return _tensor_at(address, DTYPES[code], shape)


def _tensor_at(address: int, dtype: torch.dtype, shape: Sequence[int]) -> torch.Tensor:
    tensor = torch.empty(0, dtype=dtype, device="cpu")
    if not address:
        return tensor.new_empty(shape)
    # ctypes keeps a type for each length of array, so this one stands for all.
    memory = _Memory.from_address(address)
    _blocks.add(address)
    weakref.finalize(memory, _blocks.drop, address).atexit = False  # type: ignore[misc]
    flat = torch.frombuffer(memory, dtype=dtype, count=math.prod(shape))
    return tensor.set_(flat.untyped_storage(), 0, shape)


_Memory = ctypes.c_char * (1 << 46)
