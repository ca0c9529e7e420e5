"""Calls the engine. The GIL is free during each call."""

from __future__ import annotations

import ctypes
import enum
import os
import struct
import threading
from collections.abc import Callable, Iterator, Mapping

from . import _errors, _jvm, _signals, _threads


class Op(enum.IntEnum):
    """As in ``Op.java``. ``Arguments.java`` says how a text, counts and a tensor become words."""

    ATTACH = 0  # thread, callback, name
    TEXT = enum.auto()  # buffer -> the size of the text that the last call left
    ALLOCATE = enum.auto()  # bytes -> address
    FREE = enum.auto()  # address
    OPEN_STORE = enum.auto()  # size, port or 0, host, variables -> port, and the host as a text
    CLOSE_STORE = enum.auto()  # port
    PARSE_TIMEOUT = enum.auto()  # text -> nanoseconds, or 0 for a blank one
    JOIN = enum.auto()  # rank, size, timeout, variables -> group
    NEW_GROUP = enum.auto()  # group, ranks -> group
    REPAIR = enum.auto()  # group
    NEWCOMERS = enum.auto()  # group -> its newcomers as a text
    SET_TIMEOUT = enum.auto()  # group, timeout
    PREFER_NCCL = enum.auto()  # group, variables -> why not, as a text
    GIVE_UP = enum.auto()  # group, why its next collective has not begun
    CLOSE = enum.auto()  # group
    ABORT = enum.auto()  # group, cause
    AWAIT = enum.auto()  # request, limit -> state
    STATE = enum.auto()  # request -> state
    CANCEL = enum.auto()  # request -> whether it was
    RELEASE = enum.auto()  # requests
    WATCH = enum.auto()  # request
    NEXT_ENDED = enum.auto()  # limit -> request
    THROW_ENDED = enum.auto()
    # The rest start with the group, and whether the call blocks.
    SEND = enum.auto()  # tensor, dst, tag
    RECV = enum.auto()  # tensor, src, tag
    RECV_GUARDED = enum.auto()  # tensor, src, tag -> a request or, if it has succeeded already, its source plus 1
    RECV_NEW = enum.auto()  # src, tag -> address, and the dtype and shape as a text
    BARRIER = enum.auto()
    BROADCAST = enum.auto()  # tensor, root
    ALL_REDUCE = enum.auto()  # tensor, operator
    REDUCE = enum.auto()  # tensor, operator, root
    ALL_GATHER = enum.auto()  # output, input
    GATHER = enum.auto()  # output, input, root
    SCATTER = enum.auto()  # output, input, root
    REDUCE_SCATTER = enum.auto()  # output, input, operator
    ALL_TO_ALL = enum.auto()  # output, input
    UNEVEN_ALL_GATHER = enum.auto()  # output, input, counts
    UNEVEN_ALL_TO_ALL = enum.auto()  # output, input, the output's counts, the input's
    ON_GPU = enum.auto()  # device, stream, and another of these with the rest of its arguments


ANY_SOURCE = -(1 << 31)

# As in Bridge.java, from -2 down.
_SIGNAL = -1
_ERRORS: tuple[type[Exception], ...] = (
    _errors.DeadlockError,
    _errors.WaitTimeoutError,
    _errors.MismatchError,
    _errors.PeerLostError,
    _errors.TensorInUseError,
    ValueError,
    MemoryError,
    _errors.RankwireError,
)

_starting = threading.Lock()
_function: Callable[[bytes, int], int] | None = None
_forked = False


class _Caller:
    """One thread's connection to the engine."""

    def __init__(self, function: Callable[[bytes, int], int]) -> None:
        self.function = function
        self.raised: list[BaseException] = []
        answers = _answers(self.raised)
        next(answers)
        self.callback = ctypes.CFUNCTYPE(ctypes.c_int64)(answers.__next__)


def _answers(raised: list[BaseException]) -> Iterator[int]:
    """Is resumed by the engine during a long wait. Gives the address of a text, or 0 if a signal handler has raised.

    A function would run the handlers on entry, outside any ``try``. A generator resumes inside one.
    """
    answer = 0
    while True:
        try:
            while True:
                yield answer
                report = ctypes.create_string_buffer(_threads.describe().encode(errors="replace"))
                answer = ctypes.addressof(report)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
            answer = 0


_callers = threading.local()


def _attach() -> _Caller:
    global _function
    if _forked:
        raise _errors.RankwireError(
            "this process was forked from one that had started rankwire, whose threads do not survive a fork; start it"
            ' with multiprocessing\'s method "spawn" or "forkserver", or before the parent first uses rankwire'
        )
    _jvm.check_stack()
    with _starting:
        if _function is None:
            with _signals.sharing_with_jvm():
                # Bytes pass as a pointer and a number as an int anyway, and sooner if their types are not declared.
                _function = ctypes.CFUNCTYPE(ctypes.c_int64)(_jvm.start())
            os.register_at_fork(after_in_child=_on_fork)
    caller = _callers.own = _Caller(_function)
    # The engine tells threads apart by their names, to notice two that swap their collectives. That spares the main
    # thread, which may hand a group to a helper on some ranks only, a pool's, which chance picks, and one of C++,
    # such as autograd's for a GPU.
    thread = threading.current_thread()
    spared = ("MainThread", "rankwire-", "ThreadPool", "asyncio_", "Dummy-")
    name = Text("" if thread.name.startswith(spared) else thread.name)
    call(Op.ATTACH, threading.get_ident(), ctypes.cast(caller.callback, ctypes.c_void_p).value or 0, *name.words)
    return caller


def _on_fork() -> None:
    global _forked, _callers
    _forked, _callers = True, threading.local()


def is_forked() -> bool:
    return _forked


_packers: dict[int, Callable[..., bytes]] = {}


def call(*words: int) -> int:
    """Runs an ``Op``, which is the first word."""
    return call_with(words)


def call_with(words: tuple[int, ...]) -> int:
    """Is ``call`` for words that are in a tuple already."""
    try:
        caller: _Caller = _callers.own
    except AttributeError:
        caller = _attach()
    count = len(words)
    pack = _packers.get(count) or _packers.setdefault(count, struct.Struct(f"{count}q").pack)
    result = caller.function(pack(*words), count)
    if result >= 0:
        return result
    raise caller.raised.pop() if result == _SIGNAL else _error(result)


def _error(code: int) -> Exception:
    rank, _, message = last_text().partition(" ")
    error = _ERRORS[_SIGNAL - 1 - code](_errors.reword(message))
    if isinstance(error, _errors.PeerLostError):
        error.rank = int(rank)
    return error


def start() -> None:
    """Starts the JVM, if no call has yet."""
    call(Op.TEXT, 0, 0)


def last_text() -> str:
    buffer = ctypes.create_string_buffer(call(Op.TEXT, 0, 0))
    call(Op.TEXT, ctypes.addressof(buffer), len(buffer))
    return buffer.raw.decode(errors="replace")


def is_switched_on(variable: str) -> bool:
    """Reads a variable as ``Setting.java`` does."""
    return os.environ.get(variable, "").strip().lower() in ("true", "1", "yes", "on")


def text_of(variables: Mapping[str, str]) -> Text:
    return Text("".join(f"{name}={value}\0" for name, value in variables.items()))


class Text:
    """An argument whose words are valid as long as it is referred to."""

    def __init__(self, text: str) -> None:
        self._buffer = ctypes.create_string_buffer(text.encode(errors="replace"))
        self.words = (ctypes.addressof(self._buffer), len(self._buffer) - 1)
