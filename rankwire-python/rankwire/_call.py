"""Turns the tensors of one call into what the engine takes: memory of a dtype that it knows, perhaps with strides."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _cuda, _guard, _work
from ._engine import Op, Text, call
from ._errors import PeerLostError, TensorInUseError
from ._layout import layout_of, nests, overlaps_itself
from ._uses import Use, Waitable
from ._work import Work

if TYPE_CHECKING:
    from ._group import ProcessGroup

# In the order of DType.java.
DTYPES = (
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.int8,
    torch.uint8,
    torch.int16,
    torch.int32,
    torch.int64,
    torch.bool,
    torch.complex64,
    torch.complex128,
    torch.float8_e4m3fn,
    torch.float8_e5m2,
)
_CODES = {dtype: code for code, dtype in enumerate(DTYPES)}

# A tensor of any other may be a conjugate view.
_REAL_CODES = {dtype: code for dtype, code in _CODES.items() if not dtype.is_complex}

# As in Arguments.java. It is added to a dtype's code if strides follow the shape.
_STRIDED = 256

# What carries the bits of any other dtype, by their width.
_CARRIERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

_DENSE = torch.strided
_NO_DISPATCH = Tensor.__torch_dispatch__

# The globals of the functions that programs call. DDP and other callers in C++ do their own waiting.
C10D = vars(dist.distributed_c10d)


def is_native(dtype: torch.dtype) -> bool:
    return dtype in _CODES


def words(tensor: Tensor, flat: bool = False) -> tuple[int, ...]:
    """Describes a tensor that ``Call`` has passed. A flat one fits any shape, if it is contiguous."""
    if not tensor.is_contiguous():
        return tensor.data_ptr(), _CODES[tensor.dtype] + _STRIDED, tensor.dim(), *tensor.shape, *tensor.stride()
    if flat:
        return tensor.data_ptr(), _CODES[tensor.dtype], 1, tensor.numel()
    shape = tensor.shape
    return tensor.data_ptr(), _CODES[tensor.dtype], len(shape), *shape


def direct_words(tensor: Tensor) -> tuple[int, ...] | None:
    """Describes a tensor that the engine can take as it is and that no operation uses. Any other needs a ``Call``."""
    if not (
        type(tensor) is Tensor
        and tensor.is_cpu
        and tensor.layout is _DENSE
        and tensor.is_contiguous()
        and not tensor.is_neg()
    ):
        return None
    address, code = tensor.data_ptr(), _REAL_CODES.get(tensor.dtype)
    if not address or code is None or (_work.pending and _guard.uses_near(address, address + tensor.nbytes)):
        return None
    shape = tensor.shape
    return address, code, len(shape), *shape


def _carried(tensor: Tensor) -> Tensor:
    """Returns a view in a dtype that the engine knows."""
    if tensor.dtype in _CODES:
        return tensor
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor.view(_CARRIERS[tensor.element_size()])


def _needs_no_copy(plain: Tensor, may_be_strided: bool) -> bool:
    """On a GPU, PyTorch's kernel packs a view faster than the engine does."""
    return (
        not plain.is_conj()
        and not plain.is_neg()
        and (plain.is_contiguous() or (may_be_strided and plain.is_cpu and nests(plain)))
    )


class Call:
    """One call of a group's. It passes each tensor, or a copy that stands in for it, and then runs."""

    __slots__ = (
        "_blocking",
        "_caller",
        "_device",
        "_group",
        "_is_message",
        "_limit",
        "_memory",
        "_name",
        "_steps",
        "_used",
    )

    def __init__(
        self,
        group: ProcessGroup,
        name: str,
        blocking: bool,
        caller: FrameType,
        is_message: bool,
        limit: timedelta | None = None,
    ) -> None:
        self._limit = limit
        self._group = group
        self._name = name
        self._caller = caller
        self._blocking = blocking
        self._is_message = is_message
        self._memory: list[Tensor] = []
        self._steps: tuple[Callable[[], object], ...] = ()
        self._device: torch.device | None = None
        self._used: list[tuple[Tensor, bool]] | None = [] if not blocking and caller.f_globals is C10D else None

    def refusal(self, problem: str) -> ValueError:
        return ValueError(f"rank {self._group.rank()}: {self._name}: {problem}")

    def input(self, tensor: Tensor, may_be_strided: bool = True) -> Tensor:
        """Returns memory that holds a tensor's values."""
        if direct_words(tensor):
            return self._direct(tensor, tensor, False)
        plain = self.checked(tensor, writes=False)
        if _needs_no_copy(plain, may_be_strided):
            return self._direct(tensor, _carried(plain), False)
        return self.keep(plain.resolve_conj().resolve_neg().contiguous())

    def output(self, tensor: Tensor, reads: bool = False, may_be_strided: bool = True) -> Tensor:
        """Returns memory whose values will be the tensor's after the call. If it reads, they are so before it too."""
        if direct_words(tensor):
            return self._direct(tensor, tensor, True)
        plain = self.checked(tensor, writes=True)
        if _needs_no_copy(plain, may_be_strided):
            return self._direct(tensor, _carried(plain), True)
        copy = torch.empty(plain.shape, dtype=plain.dtype, device=plain.device)
        if reads:
            copy.copy_(plain)
        self.fill(tensor, lambda: copy)
        return self.keep(copy)

    def joined(self, tensors: Sequence[Tensor]) -> Tensor:
        """Returns a flat copy of some tensors, one after the other."""
        self._check_alike(tensors)
        parts = [self.checked(tensor, writes=False).reshape(-1) for tensor in tensors]
        with torch._C._DisableAutocast():
            return torch.cat(parts)

    def parted(self, tensors: Sequence[Tensor]) -> Tensor:
        """Returns flat memory whose values will be those of some tensors after the call."""
        self._check_alike(tensors)
        counts = [tensor.numel() for tensor in tensors]
        whole = torch.empty(sum(counts), dtype=tensors[0].dtype, device=tensors[0].device)
        for tensor, part in zip(tensors, whole.split(counts), strict=True):
            self.fill(tensor, functools.partial(part.view, tensor.shape))
        return self.keep(whole)

    def _check_alike(self, tensors: Sequence[Tensor]) -> None:
        if len(tensors) != self._group.size():
            raise self.refusal(
                f"a list has {len(tensors)} tensors; give one for each of the {self._group.size()} ranks"
            )
        if len({tensor.dtype for tensor in tensors}) > 1:
            raise self.refusal(f"a list has the dtypes {[tensor.dtype for tensor in tensors]}; make them equal")

    def keep(self, private: Tensor) -> Tensor:
        """Passes contiguous memory that the program cannot reach."""
        self._memory.append(private)
        return _carried(private)

    def fill(self, tensor: Tensor, values: Callable[[], Tensor]) -> None:
        """Has a tensor take some values after the call has succeeded."""
        plain = self.checked(tensor, writes=True)
        if overlaps_itself(plain):
            raise self.refusal(f"an output has the strides {plain.stride()}, so its elements overlap; use a copy of it")
        # The engine cannot see this write coming, and so cannot move a pending send out of its way.
        for use in _guard.conflicts(plain, writes=True) if _work.pending else ():
            self._await(use.work)
        self._steps += (lambda: plain.copy_(values()),)
        if self._used is not None:
            self._used.append((tensor, True))

    def _direct(self, tensor: Tensor, memory: Tensor, writes: bool) -> Tensor:
        if not self._blocking:
            self._memory.append(memory)
            if self._used is not None:
                self._used.append((tensor, writes))
        return memory

    def checked(self, tensor: Any, writes: bool) -> Tensor:
        """Returns a plain view of a tensor, once no earlier operation is still to write it."""
        if type(tensor).__name__ == "AsyncCollectiveTensor":
            tensor = tensor.wait()
        with _guard.Unguarded():
            if not (tensor.is_cpu or tensor.is_cuda) or tensor.layout != torch.strided or tensor.is_quantized:
                raise self.refusal(
                    f"the tensor is {tensor.dtype} with {tensor.layout} on {tensor.device}, but rankwire takes dense"
                    " tensors on the CPU or on a CUDA device"
                )
            if tensor.numel() and (not tensor.data_ptr() or type(tensor).__torch_dispatch__ is not _NO_DISPATCH):
                raise self.refusal(f"the {type(tensor).__name__} has no memory of its own; pass a plain tensor")
            plain: Tensor = tensor.data
        if not plain.is_cpu:
            self._move_to(plain.device)
        for use in _guard.conflicts(plain, writes=False) if _work.pending else ():
            if use.is_message and not self._blocking:
                raise TensorInUseError(
                    f"rank {self._group.rank()}: {self._name} would {'write' if writes else 'read'} memory that an"
                    " irecv is receiving into; wait for that first, or use another tensor"
                )
            self._await(use.work)
        return plain

    def _await(self, earlier: Waitable) -> None:
        """A collective that is cut short here fails like one that has begun, or the next would take its place."""
        try:
            earlier.wait()
        except BaseException as error:
            # After a loss the later ones fail anyway, and name the lost rank.
            is_cut_short = earlier.request and not isinstance(error, PeerLostError)
            if is_cut_short and not self._is_message and self._group.size() > 1:
                cause = Text(f"rank {self._group.rank()}: {self._name} was waiting for its tensor: {error!r}")
                call(Op.GIVE_UP, self._group.handle, *cause.words)
            raise

    def _move_to(self, device: torch.device) -> None:
        """The engine refuses the call if another of its tensors is on the CPU."""
        if self._device not in (None, device):
            raise self.refusal(f"the tensors are on {self._device} and on {device}; put them all on one device")
        self._device = device

    def _run_on(self, device: torch.device, op: Op, outputs: Sequence[Tensor], arguments: Sequence[int]) -> Work:
        group = self._group
        group.route.choose(group.handle, op in (Op.ALL_REDUCE, Op.REDUCE, Op.REDUCE_SCATTER) and group.size() > 1)
        if self._steps:
            self._steps = (functools.partial(_cuda.run_to_end, device, self._steps),)
        work = self.run(Op.ON_GPU, outputs, device.index, _cuda.current_stream(device), op, *arguments)
        work.devices = [device]
        return work

    def run(self, op: Op, outputs: Sequence[Tensor], *arguments: int) -> Work:
        if self._device is not None and op is not Op.ON_GPU:
            return self._run_on(self._device, op, outputs, arguments)
        work = Work(outputs, self._group, self._name, self._is_message)
        if self._blocking:
            work.source = call(op, self._group.handle, True, *arguments)
            if self._steps:
                _work.run_steps(self._steps)
            return work
        work.memory, work.steps, work.limit = self._memory, self._steps, self._limit
        size = sum([tensor.nbytes for tensor in self._memory])
        request = _work.start(work, size, (op, self._group.handle, False, *arguments))
        try:
            if request and self._used:
                self._begin_uses(work, self._used)
        finally:
            work.request = request
        return work

    def _begin_uses(self, work: Work, used: list[tuple[Tensor, bool]]) -> None:
        with _guard.Unguarded():
            work.uses = [Use(work, layout_of(tensor), writes, self._is_message) for tensor, writes in used]
            for use, (tensor, _) in zip(work.uses, used, strict=True):
                _guard.begin(use, tensor)

    def run_each(self, start: Callable[..., Work], *columns: Sequence[Any]) -> Work:
        """Starts a call like this one for each row of some columns, and returns a work that stands for all."""
        if len({len(column) for column in columns}) > 1:
            raise self.refusal(f"the lists have {[len(column) for column in columns]} tensors; make them equally long")
        works = [
            start(Call(self._group, self._name, self._blocking, self._caller, False, self._limit), *row)
            for row in zip(*columns, strict=True)
        ]
        last = works.pop() if works else Work()
        last.outputs = [tensor for work in (*works, last) for tensor in work.outputs]
        last.earlier = works
        return last
