"""The engine's blocks of shared memory that tensors have. A forked child maps the same pages, and not copies of them.

So a block that was in use at a fork is freed only when that child has ended too. The child holds the writing end of a
pipe, which closes with its exit or its ``exec``, and with those of its own children.
"""

from __future__ import annotations

import os
import select
import threading

from . import _engine
from ._engine import Op, call

_lock = threading.RLock()
_in_use: set[int] = set()
_dropped: set[int] = set()

# For each child that may still run: the pipe's reading end, and the blocks that it has inherited.
_children: dict[int, frozenset[int]] = {}
_writing_end: int | None = None


def add(address: int) -> None:
    _in_use.add(address)


def drop(address: int) -> None:
    """Learns that no tensor of this process has a block any more."""
    _in_use.discard(address)
    _dropped.add(address)
    reclaim()


def reclaim() -> None:
    """Frees the blocks that no process uses. It never waits, as a collection may call it with any lock held."""
    if not _dropped or _engine.is_forked() or not _lock.acquire(blocking=False):
        return
    try:
        _forget_ended_children()
        for address in _dropped.difference(*_children.values()):
            # A collection may have run all this again meanwhile.
            if address in _dropped:
                _dropped.remove(address)
                call(Op.FREE, address)
    finally:
        _lock.release()


def _forget_ended_children() -> None:
    if not _children:
        return
    pipes = select.poll()
    for reading_end in list(_children):
        pipes.register(reading_end)
    for reading_end, _ in pipes.poll(0):
        if _children.pop(reading_end, None) is not None:
            os.close(reading_end)


def _before_fork() -> None:
    global _writing_end
    _lock.acquire()
    if _in_use and not _engine.is_forked():
        _forget_ended_children()
        reading_end, _writing_end = os.pipe()
        _children[reading_end] = frozenset(_in_use)


def _after_fork(in_child: bool) -> None:
    global _writing_end
    writing_end, _writing_end = _writing_end, None
    if writing_end is not None and not in_child:
        os.close(writing_end)
    _lock.release()


os.register_at_fork(
    before=_before_fork, after_in_parent=lambda: _after_fork(False), after_in_child=lambda: _after_fork(True)
)
