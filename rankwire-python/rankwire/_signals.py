"""Shares the process's signals with the JVM.

Compiled Java code stops for the garbage collector by way of a SIGSEGV. Any other handler would take that for a crash.
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import functools
import signal
from collections.abc import Iterator
from typing import Any

import torch

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_SA_RESETHAND = 0x80000000
_libc = ctypes.CDLL(None)


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_uint),
        ("restorer", ctypes.c_void_p),
    )


def _get(number: int) -> _Action:
    action = _Action()
    _libc.sigaction(number, None, ctypes.byref(action))
    return action


def _set(actions: dict[int, _Action]) -> None:
    for number, action in actions.items():
        _libc.sigaction(number, ctypes.byref(action), None)


@contextlib.contextmanager
def sharing_with_jvm() -> Iterator[None]:
    """Surrounds the JVM's start."""
    if faulthandler.is_enabled():
        # The JVM passes real faults on to it. Once disabled it would return, and the fault would repeat for ever.
        for number in _FAULTS:
            action = _get(number)
            action.flags |= _SA_RESETHAND
            _set({number: action})
    # The JVM takes this one, but only its profilers send it.
    programs: dict[int, _Action] = {signal.SIGUSR2: _get(signal.SIGUSR2)}
    yield
    _set(programs)
    jvms: dict[int, _Action] = {number: _get(number) for number in _FAULTS}
    _restore_after(faulthandler, "enable", jvms)
    _restore_after(faulthandler, "disable", jvms)
    _restore_after(torch._C, "_set_print_stack_traces_on_fatal_signal", jvms)


def _restore_after(module: Any, name: str, actions: dict[int, _Action]) -> None:
    original = getattr(module, name)

    @functools.wraps(original)
    def restoring(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        finally:
            _set(actions)

    setattr(module, name, restoring)
