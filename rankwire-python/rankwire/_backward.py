"""Tells a backward pass that is slow from one that waits or has been cut short."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable

import torch

# A thread that sleeps between polls uses less of a core than this, and one that computes on a crowded host more.
_COMPUTING_SHARE = 0.05


class Pass:
    """The backward pass that the current thread is in, which is to make a call at its end."""

    def __init__(self, number: int, final_callback: Callable[[], None]) -> None:
        self.number = number
        torch.autograd.Variable._execution_engine.queue_callback(final_callback)
        # Only the pass keeps it, and drops it without a call if it raises.
        self._callback = weakref.ref(final_callback)
        self._clock = time.pthread_getcpuclockid(threading.get_ident())
        self._cpu_seconds, self._wall_seconds = time.clock_gettime(self._clock), time.monotonic()

    def has_computed(self) -> bool:
        """Returns whether it is still under way, and has been at work since this was last asked."""
        try:
            cpu_seconds, wall_seconds = time.clock_gettime(self._clock), time.monotonic()
        except OSError:
            # Its thread has ended.
            return False
        worked = cpu_seconds - self._cpu_seconds > _COMPUTING_SHARE * (wall_seconds - self._wall_seconds)
        self._cpu_seconds, self._wall_seconds = cpu_seconds, wall_seconds
        return worked and self._callback() is not None
