"""Makes a read wait for pending receives into the same memory, and a write for pending sends too.

While an operation uses a tensor, that tensor and its base have a subclass, through which PyTorch passes every function
that is called on them. So do the views that are taken meanwhile, if they share some of the memory.
"""

from __future__ import annotations

import bisect
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import torch

from ._layout import Layout, layout_of

# Inside it, functions ignore the guards.
Unguarded = torch._C.DisableTorchFunctionSubclass

# These look at no element. The engine's calls see to their own waits.
_METADATA = frozenset(
    """__get__ __hash__ __len__ data_ptr detach_ dim element_size empty_like full_like get_device is_complex is_conj
    is_contiguous is_floating_point is_neg is_pinned is_shared ndimension nelement new_empty new_full new_ones new_zeros
    numel ones_like register_hook requires_grad_ retain_grad size storage_offset stride untyped_storage
    zeros_like""".split()
)

# These give views of their first argument, or else copies, and change nothing.
_VIEWS = frozenset(
    """__getitem__ as_strided chunk contiguous detach diagonal expand expand_as flatten movedim narrow permute ravel
    reshape reshape_as select split split_with_sizes squeeze swapaxes t tensor_split transpose unbind unflatten unfold
    unsqueeze view view_as view_as_complex view_as_real""".split()
)

_WRITING_OPERATORS = frozenset(
    f"__{name}__"
    for name in "iadd iand idiv ifloordiv ilshift imod imul ior ipow irshift isub itruediv ixor set setitem".split()
)


class Waitable(Protocol):
    def wait(self) -> bool: ...


class Use:
    """An operation's use of a tensor's memory, until the program has seen it end."""

    __slots__ = ("guarded", "is_message", "key", "layout", "work", "writes")

    def __init__(self, work: Waitable, layout: Layout, writes: bool, is_message: bool) -> None:
        self.work = work
        self.layout = layout
        self.writes = writes
        self.is_message = is_message
        self.key = (layout.start, next(_serials), self)
        self.guarded: dict[int, weakref.ref[torch.Tensor]] = {}


# The keys of the uses, in order.
uses: list[tuple[int, int, Use]] = []
_longest = 0
_serials = itertools.count()
_lock = threading.RLock()


def begin(work: Waitable, tensor: torch.Tensor, writes: bool, is_message: bool) -> Use:
    global _longest
    with _lock, Unguarded():
        use = Use(work, layout_of(tensor), writes, is_message)
        _longest = max(_longest if uses else 0, use.layout.end - use.layout.start)
        bisect.insort(uses, use.key)
        base = tensor._base
        _guard(tensor, use)
        if base is not None:
            _guard(base, use)
    return use


def end(use: Use) -> None:
    with _lock:
        del uses[bisect.bisect_left(uses, use.key[:2])]
        # It refers to itself.
        del use.key
        for reference in use.guarded.values():
            tensor = reference()
            if tensor is not None and not _guard_if_used(tensor):
                _unguard(tensor)


def _overlapping(layout: Layout) -> Iterator[Use]:
    for index in range(bisect.bisect_left(uses, (layout.end,)) - 1, -1, -1):
        start, _, use = uses[index]
        if start + _longest <= layout.start:
            return
        if use.layout.overlaps(layout):
            yield use


def conflicts(tensor: torch.Tensor, writes: bool) -> list[Use]:
    """Returns the uses that a read or a write of a tensor has to wait for."""
    with _lock, Unguarded():
        return [use for use in _overlapping(layout_of(tensor)) if writes or use.writes]


def _guard_if_used(tensor: torch.Tensor) -> bool:
    if not uses:
        return False
    with _lock, Unguarded():
        is_plain = type(tensor) in _GUARDED_CLASSES or type(tensor) in _PLAIN_CLASSES
        use = next(_overlapping(layout_of(tensor)), None) if is_plain and tensor.layout == torch.strided else None
        if use is not None:
            _guard(tensor, use)
        return use is not None


def _guard(tensor: torch.Tensor, use: Use) -> None:
    use.guarded[id(tensor)] = weakref.ref(tensor)
    guarded = _GUARDED_CLASSES.get(type(tensor))
    if guarded is not None:
        object.__setattr__(tensor, "__class__", guarded)


def _unguard(tensor: torch.Tensor) -> None:
    plain = _PLAIN_CLASSES.get(type(tensor))
    if plain is not None:
        object.__setattr__(tensor, "__class__", plain)


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _await(value: Any, writes: bool) -> None:
    for tensor in _tensors(value):
        if type(tensor) in _PLAIN_CLASSES:
            for use in conflicts(tensor, writes):
                use.work.wait()


def _intercept(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = getattr(function, "__name__", "").partition(".")[0]
    sets_attribute = name == "__set__" and getattr(function, "__self__", None) is not torch.Tensor.data
    if name in _METADATA or sets_attribute:
        with Unguarded():
            return _with_guards(function(*args, **kwargs))
    if getattr(function, "__module__", None) == "torch.distributed.distributed_c10d":
        return _call_plainly(function, args, kwargs)
    if args and (name in _VIEWS or name == "__setitem__"):
        _await((args[1:], kwargs), writes=False)
        with Unguarded():
            result = args[0][args[1]] if name == "__setitem__" else function(*args, **kwargs)
            is_view = all(_shares_storage(part, args[0]) for part in _tensors(result))
        if is_view and name in _VIEWS:
            return _with_guards(result)
        _await(_with_guards(result) if is_view else args[0], writes=name == "__setitem__")
    else:
        in_place = name in _WRITING_OPERATORS or (name.endswith("_") and not name.endswith("__"))
        _await((args[:1] if in_place or kwargs.get("inplace") else (), kwargs.get("out")), writes=True)
        _await((args, kwargs), writes=False)
    return _call_plainly(function, args, kwargs)


def _shares_storage(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.layout == other.layout == torch.strided and bool(torch._C._is_alias_of(one, other))


def _with_guards(result: Any) -> Any:
    for tensor in _tensors(result):
        _guard_if_used(tensor)
    return result


def _call_plainly(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The function sees the tensors' own classes, which it may print or pickle, and other subclasses get their turn."""
    guarded = [tensor for tensor in _tensors((args, kwargs)) if type(tensor) in _PLAIN_CLASSES]
    for tensor in guarded:
        _unguard(tensor)
    try:
        return _with_guards(function(*args, **kwargs))
    finally:
        _with_guards(guarded)


def _torch_function(
    _class: type, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
) -> Any:
    return _intercept(function, args, kwargs or {})


_GUARDED_CLASSES: dict[type, type] = {
    plain: type("Pending" + plain.__name__, (plain,), {"__torch_function__": classmethod(_torch_function)})
    for plain in (torch.Tensor, torch.nn.Parameter)
}
_PLAIN_CLASSES = {guarded: plain for plain, guarded in _GUARDED_CLASSES.items()}
