"""What a thread that waits tells the engine: its own line, and what else in the program might still act."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType

# The packages and modules that come between a program's line and its wait.
_LIBRARIES = frozenset({"contextlib", "multiprocessing", "optree", "rankwire", "torch", "typing_extensions"})

# The modules whose threads run none of the program's code.
_SERVICES = frozenset(
    {"multiprocessing.queues", "multiprocessing.resource_sharer", "torch.utils.data._utils.pin_memory", "tqdm._monitor"}
)

# Where a thread does nothing until another gives it work.
_IDLE = frozenset(
    {
        ("rankwire._futures", "await_callbacks"),
        ("concurrent.futures.thread", "_worker"),
        ("rankwire._futures", "_next_ended"),
        ("rankwire._futures", "_stand_by"),
        ("rankwire._futures", "_help_waiting"),
    }
)


def describe() -> str:
    """Returns this thread's file and line. Each further line is a thread's number or 0, and why it might act."""
    lines = [_call_site(sys._getframe())]
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    for ident, frame in frames().items():
        if _might_act(frame):
            lines.append(f'{ident} thread "{names.get(ident, ident)}" is running')
    if signal.getitimer(signal.ITIMER_REAL)[0] and callable(signal.getsignal(signal.SIGALRM)):
        lines.append("0 an alarm is set")
    return "".join(" ".join(line.split()) + "\n" for line in lines)


def frames() -> dict[int, FrameType]:
    """Returns each thread's innermost frame. Before Python 3.12, a garbage collection during that call can deadlock."""
    pauses = sys.version_info < (3, 12) and gc.isenabled()
    try:
        if pauses:
            gc.disable()
        return sys._current_frames()
    finally:
        if pauses:
            gc.enable()


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _call_site(innermost: FrameType) -> str:
    for frame in _stack(innermost):
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES:
            return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
    return ""


def _might_act(innermost: FrameType) -> bool:
    places = [(frame.f_globals.get("__name__"), frame.f_code.co_name) for frame in _stack(innermost)]
    own = [place for place in places if place[0] not in ("threading", "rankwire._engine")]
    if own and (own[-1][0] in _SERVICES or own[0] in _IDLE):
        return False
    return not _waits_for_a_thread(innermost)


def _waits_for_a_thread(innermost: FrameType) -> bool:
    """Such a thread goes on only after the other has acted, which is judged by itself."""
    for frame in _stack(innermost):
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        if module == "threading" and function == "_shutdown":
            return True
        if module == "threading" and function == "join":
            return frame.f_locals.get("timeout") is None
        if module != "threading":
            return False
    return False
