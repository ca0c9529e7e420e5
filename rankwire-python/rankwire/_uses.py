"""The memory that operations are using, by its address. Callers hold the lock of ``_guard``."""

from __future__ import annotations

import bisect
import weakref
from collections.abc import Iterator
from typing import Protocol

import torch

from ._layout import Layout

_MAX_FEW = 8


class Waitable(Protocol):
    request: int

    def wait(self) -> bool: ...

    def wait_and_keep_error(self) -> None: ...


class Use:
    """An operation's use of a tensor's memory, until the program has seen it end."""

    __slots__ = ("guarded", "is_message", "layout", "work", "writes")

    def __init__(self, work: Waitable, layout: Layout, writes: bool, is_message: bool) -> None:
        self.work = work
        self.layout = layout
        self.writes = writes
        self.is_message = is_message
        self.guarded: dict[int, weakref.ref[torch.Tensor]] = {}


# Most programs have few at a time, and to look at each is quicker than to keep them in order.
_few: list[Use] = []

# The others in order, apart for each power of two of their extents, so that a search can stop early.
_ordered: dict[int, list[tuple[int, int, Use]]] = {}


def _scale(use: Use) -> int:
    return (use.layout.end - use.layout.start).bit_length()


def are_any() -> bool:
    return bool(_few or _ordered)


def add(use: Use) -> None:
    if len(_few) < _MAX_FEW:
        _few.append(use)
    else:
        bisect.insort(_ordered.setdefault(_scale(use), []), (use.layout.start, id(use), use))


def discard(use: Use) -> None:
    if use in _few:
        _few.remove(use)
        return
    keys = _ordered.get(_scale(use), [])
    index = bisect.bisect_left(keys, (use.layout.start, id(use)))
    if index < len(keys) and keys[index][2] is use:
        del keys[index]
    if not keys:
        _ordered.pop(_scale(use), None)


def near(start: int, end: int) -> Iterator[Use]:
    """Gives those whose extent has a byte of a range."""
    # A copy, as a signal handler may end a use meanwhile.
    for use in _few.copy():
        if use.layout.start < end and start < use.layout.end:
            yield use
    for scale, keys in _ordered.items():
        index = bisect.bisect_left(keys, (end,))
        while index and keys[index - 1][0] + (1 << scale) > start:
            index -= 1
            if keys[index][2].layout.end > start:
                yield keys[index][2]
