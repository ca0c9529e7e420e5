"""The futures of operations, and the thread that completes those which nobody waits for."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch

from ._backward import Pass
from ._engine import Op, call
from ._errors import WaitTimeoutError
from ._threads import frames

if TYPE_CHECKING:
    from ._work import Work

# How long a backward pass may idle before its futures are completed for it, and how often timeouts are checked.
_LOOK_SECONDS = 1

# One that computes for longer may be spinning on what a callback is to do.
_LONGEST_PASS_SECONDS = 60

_STANDBY_SECONDS = 0.05
_WAITS_IN_CPP = (torch.futures.wait_all.__code__, torch.futures.Future.wait.__code__)

# No request has this number or a higher one, so the engine hands those straight back.
_STOP = 1 << 62


class Future(torch.futures.Future):
    """A future whose ``wait`` is one that the engine sees, with its timeout and its search for deadlocks."""

    def __init__(self, work: Work | None, devices: list[torch.device] | None) -> None:
        """Given the GPUs, PyTorch orders the kernels that a callback queues before those of whoever waits for it."""
        super().__init__(devices=devices)
        self._work = work
        self._devices = devices

    def wait(self) -> Any:
        self._await_work()
        return super().wait()

    def done(self) -> bool:
        work = self._work
        # A hook that spins on this would never reach the end of its pass.
        if work is not None and work in _deferred and _age_seconds(work) > _LOOK_SECONDS:
            _take_over(work)
        return bool(super().done())

    def value(self) -> Any:
        if self.done():
            self._await_work()
        return super().value()

    def _await_work(self) -> None:
        work = self._work
        try:
            if work is not None:
                work.wait()
        except Exception:
            # The error that it has ended with is the future's affair, as a callback may handle it.
            if work is not None and work.request:
                raise

    def then(self, callback: Callable[[Any], Any]) -> Any:
        stage = Future(self._work, self._devices)
        self.add_done_callback(lambda done: stage.settle(lambda: callback(done)))
        return stage

    def settle(self, compute: Callable[[], Any], unreported: Work | None = None) -> None:
        """Looking at the future will wait for a failed operation whose error the program has yet to be given."""
        self._work = unreported
        try:
            value = compute()
        except Exception as error:
            self.set_exception(error)
        except BaseException as error:
            self.set_exception(RuntimeError(f"a future's callback was ended by {error!r}"))
        else:
            self.set_result(value)


class Outcome:
    """The future of one operation."""

    def __init__(self, work: Work) -> None:
        self.start_seconds = time.monotonic()
        self.maker = threading.get_ident()
        self._future = Future(work, work.devices)
        self._claims = [work]

    def for_python(self) -> Any:
        return self._future

    def for_cpp(self) -> Any:
        """Only a callback that raises can give C++ a future that has failed."""
        return torch.futures.Future.then(self._future, lambda done: done.value())

    def complete(self, error: BaseException | None = None) -> None:
        """Of several calls, the first counts."""
        try:
            work = self._claims.pop()
        except IndexError:
            return
        _deferred.pop(work, None)

        def outcome() -> list[torch.Tensor]:
            failure = error or work.error
            if failure is not None:
                raise failure
            return work.result()

        unreported = work if work.request and work.is_completed() else None
        if work.devices is None:
            self._future.settle(outcome, unreported)
        else:
            # The callbacks inherit the current GPU, which on a new thread is the first.
            with torch.cuda.device(work.devices[0]):
                self._future.settle(outcome, unreported)


# The operations with futures: those that the thread looks after, and those that are left to a backward pass.
_watched: dict[int, Work] = {}
_deferred: dict[Work, Pass] = {}
_markers: dict[int, threading.Event] = {}
_marker_numbers = itertools.count(_STOP + 1)
_lock = threading.Lock()
# The last completes the futures. The others have been replaced, and end with the callbacks that they are in.
_threads: list[threading.Thread] = []
_standby: threading.Thread | None = None
_stopping = threading.Event()


def see_to(work: Work) -> None:
    """Arranges for the future of a pending operation to be completed."""
    backward_pass = -1 if work.is_message else torch._C._current_graph_task_id()
    if backward_pass == -1:
        _watch(work)
    elif torch._C._current_autograd_node() is None:
        # The pass is in its final callbacks, where DDP waits next.
        work.wait()
        return
    else:
        # DDP waits in C++, where the engine cannot see it, in a final callback that comes after this one.
        _deferred[work] = Pass(backward_pass, lambda: _finish_pass(backward_pass, work))
    _start_thread()


def _finish_pass(backward_pass: int, work: Work) -> None:
    # All at once, so that their callbacks run on this thread, in the same order on every rank.
    works = [other for other, owner in list(_deferred.items()) if owner.number == backward_pass]
    works = [other for other in works if _deferred.pop(other, None) is not None]
    try:
        for other in (*works, work):
            other.wait()
    finally:
        for other in works:
            _watch(other)


def _watch(work: Work) -> None:
    request = work.request
    if request:
        _watched[request] = work
        call(Op.WATCH, request)


def _take_over(work: Work) -> None:
    """Has the thread look after a future that was left to a backward pass."""
    if _deferred.pop(work, None) is not None:
        _watch(work)


def _age_seconds(work: Work) -> float:
    assert work.future is not None
    return time.monotonic() - work.future.start_seconds


def _start_thread() -> None:
    global _standby
    with _lock:
        if _standby is None:
            _add_thread()
            _standby = threading.Thread(target=_stand_by, name="rankwire-standby", daemon=True)
            _standby.start()


def _add_thread() -> None:
    _threads[:] = [
        *filter(threading.Thread.is_alive, _threads),
        threading.Thread(target=_run, name="rankwire-futures", daemon=True),
    ]
    _threads[-1].start()


def _stand_by() -> None:
    """Does what must go on while a callback or a backward pass waits."""
    waiting: dict[int, FrameType] = {}
    looked_seconds = time.monotonic()
    while not _stopping.wait(_STANDBY_SECONDS):
        waiting = _help_waiting(waiting) if _watched or _deferred or _markers else {}
        if time.monotonic() - looked_seconds >= _LOOK_SECONDS:
            looked_seconds = time.monotonic()
            _look()


def _help_waiting(before: dict[int, FrameType]) -> dict[int, FrameType]:
    """A thread that still waits in C++ may need futures that only it would complete. Returns those that wait now."""
    with _lock:
        waiting = {ident: frame for ident, frame in frames().items() if _waits_in_cpp(frame)}
        stuck = {ident for ident, frame in waiting.items() if before.get(ident) is frame}
        if _threads[-1].ident in stuck:
            _add_thread()
    for work in list(_deferred) if stuck else ():
        if work.future is not None and work.future.maker in stuck:
            _take_over(work)
    return waiting


def _waits_in_cpp(frame: FrameType) -> bool:
    return frame.f_code in _WAITS_IN_CPP or "collect_all" in frame.f_code.co_names


def _is_replaced() -> bool:
    with _lock:
        return threading.current_thread() is not _threads[-1]


def _next_ended() -> int:
    return call(Op.NEXT_ENDED, _LOOK_SECONDS * 10**9)


def _run() -> None:
    while not _is_replaced() and (number := _next_ended()) != _STOP:
        if number in _markers:
            _markers.pop(number).set()
        elif number:
            _complete(_watched.pop(number))


def _complete(work: Work) -> None:
    assert work.future is not None
    try:
        if work.is_message:
            # A wait would tell the engine that the program knows of a lost message, and it may never look.
            call(Op.THROW_ENDED)
        work.wait()
    except Exception as error:
        work.future.complete(error)


def _look() -> None:
    for work in list(_watched.values()):
        assert work.future is not None
        if _age_seconds(work) > work.group.timeout.total_seconds():
            # Somebody may be waiting in C++, and has no other limit.
            work.future.complete(
                WaitTimeoutError(
                    f"rank {work.group.rank()}: the future of {work.name} timed out after {work.group.timeout}; if"
                    " the job is only slow, raise the timeout of init_process_group or new_group"
                )
            )
    for work, owner in list(_deferred.items()):
        # A callback that ran beside the pass might start its collectives in another order on each rank.
        age_seconds = _age_seconds(work)
        is_overdue = age_seconds > min(_LONGEST_PASS_SECONDS, work.group.timeout.total_seconds())
        if is_overdue or (age_seconds > _LOOK_SECONDS and not owner.has_computed()):
            _take_over(work)


def await_callbacks() -> None:
    """Waits until the futures whose operations have ended by now are complete."""
    if _threads and threading.current_thread() not in _threads:
        number, reached = next(_marker_numbers), threading.Event()
        _markers[number] = reached
        call(Op.WATCH, number)
        reached.wait()
        for replaced in _threads[:-1]:
            replaced.join()


def stop() -> None:
    """Ends the threads, which must not return from the engine while the interpreter shuts down."""
    if _standby is not None:
        call(Op.WATCH, _STOP)
        while running := [thread for thread in _threads if thread.is_alive()]:
            running[0].join()
        _stopping.set()
        _standby.join()
