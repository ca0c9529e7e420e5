"""An operation from its start until the program has seen it end."""

from __future__ import annotations

import functools
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from . import _futures, _guard
from ._engine import Op, call, call_with
from ._errors import DeadlockError, RankwireError, WaitTimeoutError
from ._layout import run_of
from ._uses import Use

# As in Requests.java. A lower state is the source of a message, and a higher one a failure.
_PENDING = 1 << 32
_NO_LIMIT = -1

# Stands for the request of a receive that succeeded as it started. Its tensor is in use until the program sees that.
ARRIVED = -1

FOREVER = timedelta(days=100 * 365)

_MIN_SWEEP_COST = 64 << 20
_COST_OF_A_WORK = 256 << 10

# The engine is told of settled requests in batches, as each call costs a microsecond. They hold no tensors.
_MAX_SETTLED = 32

_AWAIT_OP = Op.AWAIT
_init_work = dist.Work.__init__


def nanoseconds(time: timedelta) -> int:
    return min(time, FOREVER) // timedelta(microseconds=1) * 1000


def _duration(timeout: timedelta | float) -> timedelta:
    return timedelta(seconds=timeout) if isinstance(timeout, (int, float)) else timeout


class Work(dist.Work):
    """What ``isend``, ``irecv`` and a collective with ``async_op=True`` return. As it is made, it has ended."""

    __slots__ = (
        "devices",
        "earlier",
        "error",
        "future",
        "group",
        "is_abandoned",
        "is_message",
        "limit",
        "memory",
        "name",
        "outputs",
        "request",
        "source",
        "steps",
        "uses",
    )

    def __init__(
        self, outputs: Sequence[torch.Tensor] = (), group: Any = None, name: str = "", is_message: bool = False
    ) -> None:
        _init_work(self)
        self.outputs = outputs
        self.group = group
        self.name = name
        self.is_message = is_message
        # The engine's number for it, or ARRIVED, while it is pending.
        self.request = 0
        self.source = -1
        self.error: BaseException | None = None
        self.future: _futures.Outcome | None = None
        # The GPU of its tensors, if they are on one.
        self.devices: list[torch.device] | None = None
        self.is_abandoned = False
        self.memory: Sequence[torch.Tensor] = ()
        self.steps: Sequence[Callable[[], object]] = ()
        self.uses: Sequence[Use] = ()
        self.limit: timedelta | None = None
        # The other parts of a coalesced call, of which this is the last.
        self.earlier: Sequence[Work] = ()

    def wait(self, timeout: timedelta | float | None = None) -> bool:
        """Waits for its end, and raises its error. After a timeout, a deadlock or Ctrl-C it is still pending."""
        if self.request == ARRIVED:
            self._settle(self.source, None)
        elif self.request:
            self._await(_duration(timeout) if timeout else self.limit)
        if self.error is not None:
            raise self.error
        return True

    def wait_and_keep_error(self) -> None:
        """Waits for its end. If it raises, the guards stay, so that the next read raises too."""
        if self.request > 0:
            call(_AWAIT_OP, self.request, _NO_LIMIT)

    def _await(self, timeout: timedelta | None) -> None:
        try:
            for part in self.earlier:
                part.wait(timeout)
            state = call(_AWAIT_OP, self.request, max(0, nanoseconds(timeout)) if timeout else _NO_LIMIT)
        except (DeadlockError, WaitTimeoutError):
            self.is_abandoned = True
            raise
        except RankwireError as error:
            # If an earlier part has failed, this one may still be using its memory.
            if call(Op.STATE, self.request) == _PENDING:
                raise
            self._settle(-1, error)
            return
        if state == _PENDING:
            self.is_abandoned = True
            raise WaitTimeoutError(
                f"rank {self.group.rank()}: the wait for {self.name} timed out after {timeout}; it is still pending"
            )
        self._settle(state, None)

    def _settle(self, source: int, error: BaseException | None) -> None:
        with _settling:
            request = self.request
            if not request:
                return
            try:
                if error is None and self.steps:
                    run_steps(self.steps)
            except Exception as failure:
                error = failure
            for use in self.uses:
                _guard.end(use)
            self.source, self.error = source, error
            self.request, self.uses, self.steps, self.memory = 0, (), (), ()
            pending.pop(self, None)
            if request != ARRIVED:
                _settled.append(request)
                if len(_settled) >= _MAX_SETTLED:
                    _release()
        if self.future is not None:
            self.future.complete()

    def release_memory(self) -> None:
        """Lets go of the tensors of one that has failed. A wait still raises its error."""
        with _settling:
            for use in self.uses:
                _guard.end(use)
            self.uses, self.memory = (), ()
            pending.pop(self, None)

    def cancel(self) -> bool:
        """Withdraws a receive that no message has matched, and returns whether it did."""
        cancelled = bool(self.request > 0 and call(Op.CANCEL, self.request))
        if cancelled:
            self.exception()
        return cancelled

    def is_completed(self) -> bool:
        if not all(part.is_completed() for part in self.earlier):
            return False
        # Read once, as a sweep may find one that another thread is just starting.
        request = self.request
        state = call(Op.STATE, request) if request > 0 else self.source
        if request and state < _PENDING and not any(part.request or part.error for part in self.earlier):
            self._settle(state, None)
        return state != _PENDING

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> BaseException | None:
        if self.is_completed() and self.request:
            self._await(None)
        return self.error

    def result(self) -> list[torch.Tensor]:
        return list(self.outputs)

    def synchronize(self) -> None:
        """Once it has ended the GPU has finished, so no stream has to wait."""

    def _source_rank(self) -> int:
        return self.source

    source_rank = _source_rank

    def get_future(self) -> Any:
        if self.request == ARRIVED:
            self.wait()
        with _settling:
            is_new = self.future is None
            future = self.future = self.future or _futures.Outcome(self)
            has_ended = not self.request
        if is_new and has_ended:
            future.complete()
        elif is_new:
            _futures.see_to(self)
        # PyTorch's C++ calls this too, and it takes an exception that Python has set for a value.
        caller = sys._getframe().f_back
        return future.for_python() if caller and "get_future" in caller.f_code.co_names else future.for_cpp()


def run_steps(steps: Sequence[Callable[[], object]]) -> None:
    """Runs what is left to do after a transfer. Like the transfer, it is no concern of autograd or of the guards."""
    with torch.inference_mode(), _guard.Unguarded():
        for step in steps:
            step()


# Keeps the memory of each pending operation alive, although the program may have dropped it. The values are costs.
pending: dict[Work, int] = {}
_settling = threading.RLock()
_settled: list[int] = []
_added_cost = 0
_sweep_at = _MIN_SWEEP_COST


@functools.cache
def received_from(source: int) -> Work:
    """Returns what stands for every blocking receive from a rank. Only ``dist.recv`` sees it."""
    work = Work()
    work.source = source
    return work


def start(work: Work, size: int, words: tuple[int, ...]) -> int:
    """Starts an operation on memory of some size, and returns its request, ``ARRIVED``, or 0 if it has ended.

    The work is held from before the call, as a signal may cut in at any moment after that.
    """
    global _added_cost
    if not pending:
        _added_cost = 0
    elif _added_cost >= _sweep_at:
        sweep()
    cost = pending[work] = size + _COST_OF_A_WORK
    _added_cost += cost
    try:
        request = call_with(words)
    except (RankwireError, ValueError, struct.error):
        del pending[work]
        raise
    if not request:
        del pending[work]
        work.memory = ()
    elif request < _PENDING:
        work.source = request - 1
        return ARRIVED
    return request


def start_guarded(work: Work, tensor: torch.Tensor, writes: bool, words: tuple[int, ...]) -> Work:
    """Starts an operation on one contiguous tensor that has no guard yet."""
    size, work.memory = tensor.nbytes, (tensor,)
    request = start(work, size, words)
    if request:
        try:
            use = Use(work, run_of(tensor.data_ptr(), size), writes, work.is_message)
            work.uses = (use,)
            _guard.begin(use, tensor)
        finally:
            work.request = request
    return work


def _release() -> None:
    call(Op.RELEASE, len(_settled), *_settled)
    _settled.clear()


def sweep() -> None:
    """Lets go of the operations that have succeeded. One that has failed stays, until its error has been raised."""
    global _added_cost, _sweep_at
    for work in list(pending):
        if work.future is None:
            work.is_completed()
    _added_cost, _sweep_at = 0, max(_MIN_SWEEP_COST, sum(list(pending.values())))


def let_go(groups: list[Any], is_world: bool) -> None:
    """Forgets the operations of closed groups. A tensor whose receive has failed still raises that when it is read.

    The error of a send in a subgroup is not looked at, which would keep the world's end from reporting the loss.
    """
    for work in list(pending):
        if work.group in groups and work.is_completed() and not any(use.writes for use in work.uses):
            if is_world or not work.is_message:
                work.exception()
            else:
                work.release_memory()
    with _settling:
        _release()
