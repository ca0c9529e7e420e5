"""The options of a collective. Most methods of a group also have a short form, which takes them one by one."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch.distributed as dist

_FIELDS = {"root": "rootRank", "op": "reduceOp", "timeout": "timeout"}


@dataclass
class _Options:
    """Has the fields of PyTorch's classes."""

    rootRank: int = 0
    reduceOp: Any = None
    timeout: timedelta | None = None


def options_of(given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Returns the options among the arguments that follow a method's tensors."""
    whole = given[0] if given else named.get("opts")
    if hasattr(type(whole), "timeout"):
        return whole
    options = _Options()
    for value in given:
        if value is not None:
            name = "root" if type(value) is int else "timeout" if isinstance(value, timedelta) else "op"
            setattr(options, _FIELDS[name], value)
    for name, value in named.items():
        if name not in _FIELDS:
            raise TypeError(f"a collective of a group takes opts, or else root, op and timeout; it was given {name}")
        setattr(options, _FIELDS[name], value)
    return options


def operator_of(options: Any) -> Any:
    operator = options.reduceOp
    return dist.ReduceOp.SUM if operator is None else operator


def limit_of(options: Any) -> timedelta | None:
    """PyTorch's classes have a negative one for none."""
    timeout: timedelta | None = options.timeout
    return timeout if timeout is not None and timeout > timedelta(0) else None
