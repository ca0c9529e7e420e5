"""Makes groups, and ends them: at ``destroy_process_group``, at the exit, and in a forked child."""

from __future__ import annotations

import contextlib
import ctypes
import multiprocessing
import multiprocessing.util
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from . import _cuda, _engine, _functional, _futures, _meeting, _unseen, _work
from ._engine import Op, Text, call
from ._errors import RankwireError
from ._group import ProcessGroup

# Each open group, with the world that it is part of, which may be itself.
_worlds: dict[ProcessGroup, ProcessGroup] = {}

# The stores that this process hosts for its worlds.
_store_ports: dict[ProcessGroup, int] = {}

# The engine's descriptors, with their inodes.
_descriptors: dict[int, int] = {}
_has_joined = False


def create(options: Any) -> ProcessGroup:
    rank, size, ranks = options.group_rank, options.group_size, options.global_ranks_in_group
    timeout = _timeout(options.timeout)
    world = dist.group.WORLD if ranks else None
    if not ranks:
        _cuda.prepare_backend()
    if isinstance(world, ProcessGroup):
        handle, port = call(Op.NEW_GROUP, world.handle, len(ranks), *ranks), None
        route = world.route
    else:
        handle, port = _join(options.store, rank, size, timeout, is_default=not ranks)
        route = _cuda.Route(size, is_default=not ranks)
    group = ProcessGroup(handle, rank, size, options.store, timeout, route, _close)
    if port is not None:
        _store_ports[group] = port
    _worlds[group] = world if isinstance(world, ProcessGroup) else group
    return group


def _timeout(given: timedelta) -> timedelta:
    if _engine.is_switched_on("RANKWIRE_DEBUGGING"):
        return _work.FOREVER
    if given != dist.default_pg_timeout:
        return given
    variable = Text(os.environ.get("RANKWIRE_TIMEOUT", ""))
    return timedelta(microseconds=call(Op.PARSE_TIMEOUT, *variable.words) // 1000) or given


def _join(store: Any, rank: int, size: int, timeout: timedelta, is_default: bool) -> tuple[int, int | None]:
    global _has_joined
    if not _has_joined:
        _has_joined = True
        _functional.register()
        _unseen.add_waits()
        os.register_at_fork(before=_sweep, after_in_child=_let_go_of_descriptors)
        if multiprocessing.parent_process() is not None:
            multiprocessing.util.Finalize(None, _close_in_child, exitpriority=-sys.maxsize)
    with noting_descriptors():
        return _meeting.join(store, rank, size, timeout, is_default)


@contextlib.contextmanager
def noting_descriptors() -> Iterator[None]:
    """Keeps the descriptors that the engine opens meanwhile from this process's children."""
    before = _open_descriptors()
    yield
    for descriptor, inode in _open_descriptors().items() - before.items():
        with contextlib.suppress(OSError):
            # Python's own sockets, which another thread may have opened meanwhile, are not inheritable.
            target = os.readlink(f"/proc/self/fd/{descriptor}")
            if target.startswith("/memfd:rankwire") or (
                target.startswith("socket:") and os.get_inheritable(descriptor)
            ):
                os.set_inheritable(descriptor, False)
                _descriptors[descriptor] = inode


def _open_descriptors() -> dict[int, int]:
    found = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            found[descriptor] = os.fstat(descriptor).st_ino
    return found


def _sweep() -> None:
    """A child cannot ask whether an operation has ended, and so could not read its tensor."""
    if not _engine.is_forked():
        _work.sweep()


def _let_go_of_descriptors() -> None:
    """A worker that kept this rank's sockets open would hide its death from the others."""
    while _descriptors:
        descriptor, inode = _descriptors.popitem()
        with contextlib.suppress(OSError):
            if os.fstat(descriptor).st_ino == inode:
                os.close(descriptor)


def _close(group: ProcessGroup, aborts: bool, cause: str = "its program aborted the group") -> None:
    if group not in _worlds or _engine.is_forked():
        return
    closing = [each for each, world in _worlds.items() if group in (each, world)]
    is_world = _worlds[group] is group
    try:
        if aborts and is_world:
            text = Text(cause)
            call(Op.ABORT, group.handle, *text.words)
        elif not aborts:
            _await_collectives(closing)
            _futures.await_callbacks()
    finally:
        for each in closing:
            _worlds.pop(each, None)
        try:
            # The world first, so that the peers hear of that and not of each group.
            for each in closing:
                call(Op.CLOSE, each.handle)
        finally:
            if group in _store_ports:
                call(Op.CLOSE_STORE, _store_ports.pop(group))
            _futures.await_callbacks()
            _work.let_go(closing, is_world)


def _await_collectives(groups: list[ProcessGroup]) -> None:
    """PyTorch's own backends finish those that a program has not waited for, and its peers may count on that."""
    for work in list(_work.pending):
        if work.group in groups and not work.is_message and not work.is_abandoned:
            try:
                work.wait()
            except RankwireError as error:
                print(f"WARNING: {error}", file=sys.stderr)
                return


def close_at_exit(uncaught: BaseException | None) -> bool:
    """Delivers what has been sent, unless the program has failed. Returns whether that lost a message."""
    if _engine.is_forked():
        return False
    lost = False
    for world in set(_worlds.values()):
        try:
            if uncaught is None:
                _close(world, False)
            else:
                _close(world, True, ": ".join([type(uncaught).__name__, *str(uncaught).splitlines()[:1]]))
        except RankwireError as error:
            print(f"ERROR: {error}", file=sys.stderr)
            lost = True
    _futures.stop()
    if lost:
        # An exit handler of Python's cannot set the code, but one of the C library's can, after all of Python's.
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc._exit, ctypes.c_void_p(1), None)
    return lost


def _close_in_child() -> None:
    """A child of ``multiprocessing`` may leave by ``os._exit``, and calls this before it waits for its threads."""
    uncaught = _failure_of_child()
    method = getattr(multiprocessing.current_process(), "_start_method", None) or multiprocessing.get_start_method()
    if uncaught is None and method == "spawn":
        # It goes on to Python's usual exit.
        return
    if uncaught is None:
        threading._shutdown()  # type: ignore[attr-defined]
    if close_at_exit(uncaught):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)


def _failure_of_child() -> BaseException | None:
    """``torch.multiprocessing.spawn`` turns an exception into an exit. From Python 3.13 on, only the code is left."""
    error = sys.exc_info()[1]
    if error is None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_code.co_name == "_bootstrap")
        error = SystemExit(next((frame.f_locals.get("exitcode") for frame in frames), 0))
    if isinstance(error, SystemExit):
        return (error.__context__ or error) if error.code else None
    return error
