"""The options of a collective. Most methods of a group also have a short form, which takes them one by one."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from operator import index
from typing import Any

import torch.distributed as dist

_FIELDS = {"root": "rootRank", "op": "reduceOp", "timeout": "timeout"}
_ZERO = timedelta(0)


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
        if isinstance(value, timedelta):
            options.timeout = value
        elif isinstance(value, (dist.ReduceOp, dist.ReduceOp.RedOpType)):
            options.reduceOp = value
        elif value is not None:
            options.rootRank = index(value)
    for name, value in named.items():
        if name in _FIELDS:
            setattr(options, _FIELDS[name], value)
        elif name != "opts" or value is not None:
            raise TypeError(f"a group's collective takes options, or root, op and timeout; it got {name}={value}")
    return options


def operator_of(options: Any) -> Any:
    operator = options.reduceOp
    return dist.ReduceOp.SUM if operator is None else operator


def limit_of(options: Any) -> timedelta | None:
    """PyTorch's classes have a negative one for none."""
    timeout: timedelta | None = options.timeout
    return timeout if timeout is not None and timeout > _ZERO else None
