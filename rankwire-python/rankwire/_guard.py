"""Makes a read wait for pending receives into the same memory, and a write for pending sends too.

While an operation uses a tensor, that tensor and its base have a subclass, through which PyTorch passes every function
that is called on them. So do the views that are taken meanwhile, if they share some of the memory.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist

from . import _uses
from ._layout import Layout, layout_of
from ._registration import is_own_group
from ._uses import Use

# Inside it, functions ignore the guards.
Unguarded = torch._C.DisableTorchFunctionSubclass

# These look at no element of their first argument.
_METADATA = frozenset(
    """__get__ __hash__ __len__ data_ptr detach_ dim element_size empty_like full_like get_device is_complex is_conj
    is_contiguous is_floating_point is_inference is_neg is_pinned is_shared is_signed ndimension nelement new new_empty
    new_empty_strided new_full new_ones new_tensor new_zeros numel ones_like rand_like randint_like randn_like
    record_stream register_hook requires_grad_ retain_grad size storage_offset stride untyped_storage
    zeros_like""".split()
)

# These give views of their first argument, or else copies, and change nothing. The first few take only the shape or the
# type of the second.
_IMITATIONS = frozenset("expand_as reshape_as to type_as view_as".split())
_VIEWS = _IMITATIONS | frozenset(
    """__getitem__ as_strided bfloat16 chunk contiguous cpu cuda detach diagonal double dsplit expand flatten float
    half hsplit int long movedim narrow permute ravel reshape select split split_with_sizes squeeze swapaxes t
    tensor_split transpose type unbind unflatten unfold unsqueeze view view_as_complex view_as_real
    vsplit""".split()
)

# These hand the memory to code that may write to it unseen.
_EXPORTS = frozenset("__array__ __dlpack__ numpy".split())

# These must see a tensor's own class, or run other code of the program's.
_NEED_PLAIN_CLASS = frozenset("__deepcopy__ __format__ __reduce_ex__ __repr__ backward grad".split())

_FIRST_KEYWORDS = ("input", "self", "tensor")
_WRITING_OPERATORS = frozenset(
    f"__{name}__"
    for name in "iadd iand idiv ifloordiv ilshift imod imul ior ipow irshift isub itruediv ixor set setitem".split()
)


_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def begin(use: Use, tensor: torch.Tensor) -> None:
    """Its work must know the use already, as a signal may cut this short."""
    base = tensor._base
    with _lock:
        _uses.add(use)
        _guard(tensor, use)
        if base is not None:
            _guard(base, use)


def end(use: Use) -> None:
    """A signal may cut its caller short, which then calls it again."""
    with _lock:
        _uses.discard(use)
        for reference in use.guarded.values():
            tensor = reference()
            if tensor is not None and not (_uses.are_any() and _guard_if_used(tensor)):
                _unguard(tensor)


def uses_near(start: int, end: int) -> list[Use]:
    """Returns the uses whose extent has a byte of a range. That is quicker than to look for ``conflicts``."""
    with _lock:
        return list(_uses.near(start, end))


def _overlapping(layout: Layout) -> Iterator[Use]:
    return (use for use in _uses.near(layout.start, layout.end) if use.layout.overlaps(layout))


def conflicts(tensor: torch.Tensor, writes: bool) -> list[Use]:
    """Returns the uses that a read or a write of a tensor has to wait for."""
    with _lock, Unguarded():
        return [use for use in _overlapping(layout_of(tensor)) if writes or use.writes]


def _guard_if_used(tensor: torch.Tensor) -> bool:
    with _lock, Unguarded():
        is_plain = type(tensor) in _GUARDED_CLASSES or type(tensor) in _PLAIN_CLASSES
        use = next(_overlapping(layout_of(tensor)), None) if is_plain and _is_dense(tensor) else None
        if use is not None:
            _guard(tensor, use)
        return use is not None


def _guard(tensor: torch.Tensor, use: Use) -> None:
    use.guarded[id(tensor)] = weakref.ref(tensor)
    guarded = _GUARDED_CLASSES.get(type(tensor))
    if guarded is not None:
        tensor.__class__ = guarded


def _unguard(tensor: torch.Tensor) -> None:
    plain = _PLAIN_CLASSES.get(type(tensor))
    if plain is not None:
        tensor.__class__ = plain


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def await_guarded(value: Any, writes: bool) -> None:
    for tensor in _tensors(value):
        if type(tensor) in _PLAIN_CLASSES:
            for use in conflicts(tensor, writes):
                use.work.wait()


def _intercept(
    _class: type, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
) -> Any:
    kwargs = kwargs or {}
    name = getattr(function, "__name__", "").partition(".")[0]
    first = args[:1] or [kwargs[key] for key in _FIRST_KEYWORDS if key in kwargs]
    rest = (args[1:], [value for key, value in kwargs.items() if args or key not in _FIRST_KEYWORDS])
    if getattr(function, "__module__", None) == "torch.distributed.distributed_c10d":
        # A group of Rankwire's sees to the waits itself.
        if not is_own_group(kwargs.get("group")):
            await_guarded((() if _only_reads_first(name, kwargs) else first, kwargs.get("gather_list")), writes=True)
            await_guarded((first, rest), writes=False)
    elif name == "__set__" and getattr(function, "__self__", None) is not torch.Tensor.data:
        pass
    elif name in _METADATA:
        await_guarded(rest, writes=False)
    elif first and (name in _VIEWS or name == "__setitem__"):
        await_guarded(() if name in _IMITATIONS else rest, writes=False)
        with Unguarded():
            result = args[0][args[1]] if name == "__setitem__" else function(*args, **kwargs)
            is_view = all(_shares_storage(part, first[0]) for part in _tensors(result))
        if is_view and name in _VIEWS:
            return _with_guards(result)
        await_guarded(_with_guards(result) if is_view else first, writes=name == "__setitem__")
    else:
        in_place = name in _WRITING_OPERATORS or (name.endswith("_") and not name.endswith("__"))
        await_guarded(
            (first if in_place or name in _EXPORTS or kwargs.get("inplace") else (), kwargs.get("out")), writes=True
        )
        await_guarded((first, rest), writes=False)
    if name in _NEED_PLAIN_CLASS or any(kind not in _PLAIN_CLASSES and kind not in _GUARDED_CLASSES for kind in types):
        return _call_plainly(function, args, kwargs)
    with Unguarded():
        return _with_guards(function(*args, **kwargs))


def _only_reads_first(name: str, kwargs: dict[str, Any]) -> bool:
    """Returns whether a call of torch.distributed leaves its first argument as it is."""
    if name != "broadcast":
        return name in ("gather", "isend", "send")
    root, group = kwargs.get("group_src"), kwargs.get("group")
    return bool(kwargs.get("src") == dist.get_rank() if root is None else root == dist.get_rank(group))


def _is_dense(tensor: torch.Tensor) -> bool:
    return bool(tensor.layout is torch.strided and not tensor.is_nested and torch._C._has_storage(tensor))


def _shares_storage(one: torch.Tensor, other: torch.Tensor) -> bool:
    return _is_dense(one) and _is_dense(other) and bool(torch._C._is_alias_of(one, other))


def _with_guards(result: Any) -> Any:
    for tensor in _tensors(result) if _uses.are_any() else ():
        _guard_if_used(tensor)
    return result


def _call_plainly(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    guarded = [tensor for tensor in _tensors((args, kwargs)) if type(tensor) in _PLAIN_CLASSES]
    for tensor in guarded:
        _unguard(tensor)
    try:
        return _with_guards(function(*args, **kwargs))
    finally:
        _with_guards(guarded)


def _copy_parameter(parameter: torch.nn.Parameter, memo: dict[int, Any]) -> Any:
    """Its own method is not intercepted, and would give the copy a guard that nothing takes off."""
    await_guarded(parameter, writes=False)
    return _call_plainly(lambda plain: plain.__deepcopy__(memo), (parameter,), {})


_GUARDED_CLASSES: dict[type, type] = {
    plain: type("Pending" + plain.__name__, (plain,), {"__torch_function__": classmethod(_intercept), **methods})
    for plain, methods in ((torch.Tensor, {}), (torch.nn.Parameter, {"__deepcopy__": _copy_parameter}))
}
_PLAIN_CLASSES = {guarded: plain for plain, guarded in _GUARDED_CLASSES.items()}
