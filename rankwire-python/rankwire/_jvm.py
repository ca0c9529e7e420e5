"""Loads the package's Java runtime into this process, and leaves the process's own settings as they were."""

from __future__ import annotations

import contextlib
import ctypes
import locale
import os
import resource
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HOME = Path(__file__).resolve().parent / "_java"
RUNTIME = HOME / "runtime"

# The wheel's build records the start-up cache under these, and the cache fits only a JVM that has them.
CACHE = RUNTIME / "lib/server/rankwire.aot"
CACHED_OPTIONS = [
    "--add-modules=io.rankwire.python",
    "--enable-native-access=io.rankwire.python",
    "-XX:+UseSerialGC",
    "-XX:+UnlockDiagnosticVMOptions",
    # Machine code would fit only the processor of the build.
    "-XX:-AOTAdapterCaching",
]

_JNI_VERSION = 0x00150000
_MIN_STACK_BYTES = 128 << 10
_MAX_STACK_BYTES = 1 << 30
_PTHREAD_ATTR_BYTES = 64

# Places in JNI's tables of functions.
_DETACH_CURRENT_THREAD = 5
_FIND_CLASS, _EXCEPTION_DESCRIBE, _GET_STATIC_METHOD_ID, _CALL_STATIC_LONG_METHOD_A = 6, 16, 113, 134


class _Option(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("extra", ctypes.c_void_p))


class _InitArguments(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_int),
        ("count", ctypes.c_int),
        ("options", ctypes.POINTER(_Option)),
        ("ignores_unknown", ctypes.c_bool),
    )


def _print(_file: int, pattern: bytes, values: int) -> int:
    """Takes what the JVM itself has to say, which must stay out of the program's stdout."""
    text = ctypes.create_string_buffer(4096)
    length: int = ctypes.CDLL(None).vsnprintf(text, len(text), pattern, ctypes.c_void_p(values))
    if b"compiler directives added" not in text.value:
        os.write(2, text.value)
    return length


_PRINT = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(_print)


def check_stack() -> None:
    """The JVM would end the process if a thread with too small a stack called it."""
    libc, attributes, size = ctypes.CDLL(None), ctypes.create_string_buffer(_PTHREAD_ATTR_BYTES), ctypes.c_size_t()
    if libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) == 0:
        libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
        libc.pthread_attr_destroy(attributes)
        if size.value < _MIN_STACK_BYTES:
            raise RuntimeError(
                f"the thread {threading.current_thread().name!r} has a stack of {size.value >> 10} KiB, but rankwire"
                f" needs {_MIN_STACK_BYTES >> 10}; raise threading.stack_size() before the thread starts"
            )


def start() -> int:
    """Starts the JVM, which a process can do once, and returns the address of ``Bridge.call``."""
    if "/libjvm.so" in Path("/proc/self/maps").read_text(errors="replace"):
        raise RuntimeError("this process has loaded a JVM already, and cannot hold rankwire's too; use gloo here")
    texts = [os.fsencode(option) for option in _options()]
    options = (_Option * (1 + len(texts)))(
        _Option(b"vfprintf", ctypes.cast(_PRINT, ctypes.c_void_p)), *map(_Option, texts)
    )
    arguments = _InitArguments(_JNI_VERSION, len(options), options, False)
    vm, env = ctypes.c_void_p(), ctypes.c_void_p()
    library = ctypes.CDLL(str(RUNTIME / "lib/server/libjvm.so"))
    with _keeping_settings():
        status = library.JNI_CreateJavaVM(ctypes.byref(vm), ctypes.byref(env), ctypes.byref(arguments))
    if status != 0:
        raise RuntimeError(f"rankwire's Java runtime in {RUNTIME} did not start (JNI status {status})")
    address = _start_bridge(env)
    if threading.current_thread() is not threading.main_thread():
        # The JVM would not notice this thread's end. It attaches again at its next call, in a way that does.
        _jni(vm, _DETACH_CURRENT_THREAD)
    return address


def _options() -> list[str]:
    stack_bytes = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return [
        *CACHED_OPTIONS,
        f"-XX:AOTCache={CACHE}",
        # Left where it was recorded, the cache is shared by the ranks of a host.
        "-XX:ArchiveRelocationMode=0",
        "-Djava.io.tmpdir=" + tempfile.gettempdir(),
        "-XX:ErrorFile=" + os.path.join(tempfile.gettempdir(), "rankwire-crash-%p.log"),
        # The JVM cuts the main thread's stack to this size.
        f"-Xss{stack_bytes if 0 < stack_bytes < _MAX_STACK_BYTES else _MAX_STACK_BYTES}",
        # SIGINT and SIGTERM, and the limit on open files, are Python's.
        "-Xrs",
        "-XX:-MaxFDLimit",
        # Tensors are not on the heap, so it can stay small.
        "-Xms16m",
        "-Xmx1g",
        "-XX:CompressedClassSpaceSize=64m",
        "-XX:ReservedCodeCacheSize=48m",
        "-Xmn6m",
        # Deep inlining gains little beside the interpreter, and would take the optimizing compiler three times as long,
        # on cores that the program needs.
        "-XX:MaxInlineLevel=2",
        "-XX:FreqInlineSize=50",
        "-XX:InlineSmallCode=300",
        "-XX:-DoEscapeAnalysis",
        "-XX:CICompilerCount=2",
        "-XX:-UsePerfData",
    ]


@contextlib.contextmanager
def _keeping_settings() -> Iterator[None]:
    """Hides the options that are meant for the user's own JVMs, and undoes this one's choice of a locale."""
    hidden = {name: os.environ.pop(name) for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS") if name in os.environ}
    chosen = locale.setlocale(locale.LC_ALL)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, chosen)
        os.environ.update(hidden)


def _start_bridge(env: ctypes.c_void_p) -> int:
    bridge = _jni(env, _FIND_CLASS, b"io/rankwire/python/Bridge")
    method = bridge and _jni(env, _GET_STATIC_METHOD_ID, bridge, b"start", b"()J")
    address: int = method and _jni(env, _CALL_STATIC_LONG_METHOD_A, bridge, method, None)
    if not address:
        _jni(env, _EXCEPTION_DESCRIBE)
        raise RuntimeError(f"rankwire's engine in {HOME} did not start; install the package again")
    return address


def _jni(owner: ctypes.c_void_p, index: int, *arguments: Any) -> Any:
    table = ctypes.cast(owner, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    signature = ctypes.CFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * (1 + len(arguments)))
    return signature(table[index])(owner, *arguments)
