"""PyTorch's operators, and the dtypes that the engine reduces by way of another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from ._call import Call, is_native

# In the order of ReduceOp.java.
_NAMES = ("SUM", "AVG", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR")
_SUM, _AVG, _, _MIN, _MAX = range(5)

# By their hashes. An operator equals its kind, and so has the same hash, which is quicker to get than the kind.
_CODES = {hash(getattr(ReduceOp, name)): code for code, name in enumerate(_NAMES)}
_SIGN_BIT = -(1 << 63)


def code_of(operator: Any) -> int | None:
    """Returns the engine's number for an operator, if it has that one."""
    return _CODES.get(hash(operator))


def _kind(operator: Any) -> Any:
    return getattr(operator, "op", operator)


class Reduction:
    """How one call's tensors are combined."""

    __slots__ = ("_call", "_factor", "_orders", "code", "is_direct")

    def __init__(self, call: Call, operator: Any, dtype: torch.dtype) -> None:
        code = code_of(operator)
        self._call = call
        self._factor = None
        if code is None and _kind(operator) == ReduceOp.PREMUL_SUM and dtype.is_floating_point:
            code, self._factor = _SUM, operator.__getstate__()[1]
        if code is None or (dtype.is_complex and code > _AVG):
            raise call.refusal(f"{_kind(operator).name} makes no sense for {dtype}; use another operator or dtype")
        self.code = code
        self.is_direct = self._factor is None and (is_native(dtype) or dtype.is_complex)
        self._orders = code in (_MIN, _MAX)

    def input(self, tensor: Tensor, may_be_strided: bool = True) -> Tensor:
        return self._call.input(tensor, may_be_strided) if self.is_direct else self._widened(tensor)

    def output(self, tensor: Tensor, reads: bool) -> Tensor:
        if self.is_direct:
            return self._call.output(tensor, reads)
        wide = self._widened(tensor)
        self._call.fill(tensor, self._narrowing(wide, tensor.dtype))
        return wide

    def _widened(self, tensor: Tensor) -> Tensor:
        plain = self._call.checked(tensor, writes=False)
        if self._factor is not None:
            wide = plain.to(plain.dtype if plain.element_size() > 1 else torch.float32) * self._factor
        elif plain.dtype == torch.uint64:
            # With the sign bit flipped, signed numbers have the order of unsigned ones.
            wide = plain.view(torch.int64) ^ (_SIGN_BIT if self._orders else 0)
        else:
            wide = plain.to(torch.float32 if plain.is_floating_point() else torch.int64)
        return self._call.keep(wide.contiguous())

    def _narrowing(self, wide: Tensor, dtype: torch.dtype) -> Callable[[], Tensor]:
        if dtype == torch.uint64:
            return lambda: (wide ^ (_SIGN_BIT if self._orders else 0)).view(dtype)
        return lambda: wide.to(dtype)
