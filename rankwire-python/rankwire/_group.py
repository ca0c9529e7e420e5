"""The process group that ``torch.distributed`` calls."""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import FrameType, SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _composite, _engine, _work
from ._call import C10D, Call, direct_words, words
from ._cuda import Route
from ._engine import ANY_SOURCE, Op, call_with
from ._options import limit_of, operator_of, options_of
from ._reductions import Reduction, code_of
from ._work import Work, nanoseconds

_NOTHING = torch.empty(0)

# Stands for the caller's frame on a thread that has none, such as autograd's for a GPU.
_CPP_THREAD: Any = SimpleNamespace(f_globals=None)


def _code(function: Any) -> Any:
    return getattr(function, "__wrapped__", function).__code__


# dist.send and dist.recv are isend and irecv with a wait. The engine's blocking calls cost less, and need no guards.
_SEND, _RECV = _code(dist.send), _code(dist.recv)
_MESSAGE_NAMES = (("isend", "send"), ("irecv", "recv"))

# Between Join's function and the group are all_reduce and its decorator.
_JOIN_DEPTH = 3

# A member of an enumeration is slow to look up.
_SEND_OP, _RECV_OP, _RECV_GUARDED_OP, _ALL_REDUCE_OP = Op.SEND, Op.RECV, Op.RECV_GUARDED, Op.ALL_REDUCE


class ProcessGroup(dist.ProcessGroup):
    """Its methods have the names and the arguments of PyTorch's C++ class. Ranks are the group's."""

    supports_coalescing = False
    supports_splitting = False

    def __init__(
        self,
        handle: int,
        rank: int,
        size: int,
        store: Any,
        timeout: timedelta,
        route: Route,
        close: Callable[[Any, bool], None],
    ) -> None:
        super().__init__(rank, size)
        self.handle = handle
        self.route = route
        self.set_timeout(timeout)
        self.monitored_barriers = 0
        self._rank = rank
        self._size = size
        self._store = store
        self._close = close
        self._name = ""
        self._description = ""
        self._join_work: Work | None = None

    def rank(self) -> int:
        return self._rank

    def size(self) -> int:
        return self._size

    def set_timeout(self, timeout: timedelta) -> None:
        _engine.call(Op.SET_TIMEOUT, self.handle, nanoseconds(timeout))
        self.timeout = timeout

    def getBackendName(self) -> str:
        return "rankwire"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> Any:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device(kind) for kind in (("cpu", "cuda") if torch.backends.cuda.is_built() else ("cpu",))]

    def _get_backend(self, device: torch.device) -> ProcessGroup:
        """PyTorch asks a backend what it supports. This group is its own."""
        if torch.device(device).type not in ("cpu", "cuda"):
            raise RuntimeError(f"rankwire takes only CPU and CUDA tensors, so it has no backend for {device}")
        return self

    def shutdown(self) -> None:
        self._close(self, False)

    def abort(self) -> None:
        self._close(self, True)

    def _collective(self, name: str, opts: Any) -> Call:
        try:
            caller = sys._getframe(2)
        except ValueError:
            caller = _CPP_THREAD
        blocking = not getattr(opts, "asyncOp", True)
        return Call(self, name, blocking, caller, False, None if blocking else limit_of(opts))

    def _one(self, tensors: Any) -> Any:
        if type(tensors) is not list and isinstance(tensors, Tensor):
            return tensors
        if len(tensors) != 1:
            raise ValueError(f"rank {self.rank()}: rankwire takes one tensor for each call, and got {len(tensors)}")
        return tensors[0]

    def _list(self, lists: Any, other: Any) -> Any:
        """The short form of a call has a bare tensor on its other side."""
        return lists if isinstance(other, Tensor) else self._one(lists)

    def _message(self, receives: bool, tensors: Sequence[Tensor], peer: int, tag: int) -> Work | None:
        caller = sys._getframe(2)
        outer = caller.f_back
        blocking = outer is not None and outer.f_code is (_RECV if receives else _SEND)
        tensor = self._one(tensors)
        described = direct_words(tensor)
        try:
            if described and blocking:
                source = call_with((_RECV_OP if receives else _SEND_OP, self.handle, True, *described, peer, tag))
                return _work.received_from(source) if receives else None
            name = _MESSAGE_NAMES[receives][blocking]
            if described and caller.f_globals is C10D:
                words_of_call = (_RECV_GUARDED_OP if receives else _SEND_OP, self.handle, False, *described, peer, tag)
                return _work.start_guarded(Work(tensors, self, name, True), tensor, receives, words_of_call)
            call = Call(self, name, blocking, caller, True)
            memory = call.output(tensor) if receives else call.input(tensor)
            return call.run(_RECV_OP if receives else _SEND_OP, tensors, *words(memory), peer, tag)
        except struct.error:
            raise ValueError(
                f"rank {self._rank}: {_MESSAGE_NAMES[receives][blocking]}: the tag is {tag!r} and the peer is {peer!r};"
                " give whole numbers below 2**31"
            ) from None

    def send(self, tensors: Sequence[Tensor], dst: int, tag: int) -> Any:
        return self._message(False, tensors, dst, tag)

    def recv(self, tensors: Sequence[Tensor], src: int, tag: int) -> Any:
        return self._message(True, tensors, src, tag)

    def recv_anysource(self, tensors: Sequence[Tensor], tag: int) -> Any:
        return self._message(True, tensors, ANY_SOURCE, tag)

    def barrier(self, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        # Only the wait for a request can have a limit of its own.
        limit = limit_of(opts)
        return self._collective("barrier", opts if limit is None else options_of((limit,), {})).run(Op.BARRIER, ())

    def monitored_barrier(self, timeout: timedelta | None = None, wait_all_ranks: bool = False) -> None:
        _composite.monitored_barrier(self, self.timeout if timeout is None else timeout, wait_all_ranks)

    def broadcast(self, tensors: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call, tensor, root = self._collective("broadcast", opts), self._one(tensors), opts.rootRank
        memory = call.input(tensor) if root == self.rank() else call.output(tensor)
        return call.run(Op.BROADCAST, (tensor,), *words(memory), root)

    def allreduce(self, tensors: Any, *given: Any, **named: Any) -> Any:
        opts = options_of(given, named)
        tensor, operator = self._one(tensors), operator_of(opts)
        caller = sys._getframe().f_back
        code = code_of(operator)
        described = direct_words(tensor) if caller is not None and caller.f_globals is C10D else None
        if code is None or not described:
            work = self._all_reduce(self._collective("all_reduce", opts), tensor, operator)
        elif getattr(opts, "asyncOp", True):
            work = Work((tensor,), self, "all_reduce")
            work.limit = limit_of(opts)
            _work.start_guarded(work, tensor, True, (_ALL_REDUCE_OP, self.handle, False, *described, code))
        else:
            # A blocking dist.all_reduce needs no work.
            call_with((_ALL_REDUCE_OP, self.handle, True, *described, code))
            return None
        if _is_in_join(caller):
            self._join_work = work
        return work

    def _all_reduce(self, call: Call, tensor: Tensor, operator: Any) -> Work:
        if tensor.is_sparse:
            return _composite.sparse_all_reduce(self, call, tensor, operator)
        reduction = Reduction(call, operator, tensor.dtype)
        return call.run(Op.ALL_REDUCE, (tensor,), *words(reduction.output(tensor, reads=True)), reduction.code)

    def reduce(self, tensors: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call, tensor, root = self._collective("reduce", opts), self._one(tensors), opts.rootRank
        reduction = Reduction(call, operator_of(opts), tensor.dtype)
        memory = reduction.output(tensor, reads=True) if root == self.rank() else reduction.input(tensor)
        return call.run(Op.REDUCE, (tensor,), *words(memory), reduction.code, root)

    def allgather(self, outputs: Any, inputs: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        parts = self._list(outputs, inputs)
        return _all_gather_list(self._collective("all_gather", opts), parts, self._one(inputs))

    def all_gather_single(self, output: Tensor, tensor: Tensor, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        return _all_gather(self._collective("all_gather_into_tensor", opts), output, tensor)

    def gather(self, outputs: Any, inputs: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call = self._collective("gather", opts)
        parts = self._list(outputs, inputs) if opts.rootRank == self.rank() else ()
        own = call.input(self._one(inputs))
        _check_even(call, parts)
        whole = call.parted(parts) if parts else _NOTHING
        return call.run(Op.GATHER, parts, *words(whole), *words(own), opts.rootRank)

    def scatter(self, outputs: Any, inputs: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call, output = self._collective("scatter", opts), self._one(outputs)
        parts = self._list(inputs, outputs) if opts.rootRank == self.rank() else ()
        _check_even(call, parts)
        whole = call.keep(call.joined(parts)) if parts else _NOTHING
        return call.run(Op.SCATTER, (output,), *words(call.output(output)), *words(whole), opts.rootRank)

    def reduce_scatter(self, outputs: Any, inputs: Any, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call, output, parts = self._collective("reduce_scatter", opts), self._one(outputs), self._list(inputs, outputs)
        whole = call.joined(parts)
        if all(part.numel() == output.numel() for part in parts):
            return _reduce_scatter(call, output, whole, operator_of(opts))
        # The engine has no uneven form, so every rank gets all the parts and keeps its own.
        own = whole.split([part.numel() for part in parts])[self.rank()]
        if own.numel() != output.numel():
            raise call.refusal(f"the output has {output.numel()} elements, but this rank's input has {own.numel()}")
        reduction = Reduction(call, operator_of(opts), output.dtype)
        memory = reduction.output(whole, reads=True)
        call.fill(output, lambda: own.view(output.shape))
        return call.run(Op.ALL_REDUCE, (output,), *words(memory), reduction.code)

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        return _reduce_scatter(self._collective("reduce_scatter_tensor", opts), output, tensor, operator_of(opts))

    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_rows: Sequence[int],
        input_rows: Sequence[int],
        *given: Any,
        **named: Any,
    ) -> Work:
        opts = options_of(given, named)
        call = self._collective("all_to_all_single", opts)
        source = call.input(tensor)
        target = call.output(output, may_be_strided=_has_rows_of(output, tensor))
        tensors = (*words(target, flat=True), *words(source))
        if not len(output_rows) and not len(input_rows):
            return call.run(Op.ALL_TO_ALL, (output,), *tensors)
        counts = (*self._split(call, target, output_rows), *self._split(call, source, input_rows))
        return call.run(Op.UNEVEN_ALL_TO_ALL, (output,), *tensors, *counts)

    def _split(self, call: Call, memory: Tensor, rows: Sequence[int]) -> tuple[int, ...]:
        size, length = self.size(), len(memory) if memory.dim() else 1
        if not len(rows) and length % size:
            raise call.refusal(f"a tensor's {length} rows do not divide among {size} ranks; give the split sizes")
        row_count = math.prod(memory.shape[1:])
        counts = [int(count) * row_count for count in rows] or [length // size * row_count] * size
        return len(counts), *counts

    def alltoall(self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call = self._collective("all_to_all", opts)
        source = call.keep(call.joined(inputs))
        tensors = (*words(call.parted(outputs)), *words(source))
        return call.run(Op.UNEVEN_ALL_TO_ALL, outputs, *tensors, *_counts(outputs), *_counts(inputs))

    def allreduce_coalesced(self, tensors: Sequence[Tensor], *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call = self._collective("all_reduce_coalesced", opts)
        return call.run_each(self._all_reduce, tensors, [operator_of(opts)] * len(tensors))

    def allgather_coalesced(self, outputs: Any, inputs: Sequence[Tensor], *given: Any, **named: Any) -> Work:
        opts = options_of(given, named)
        call = self._collective("all_gather_coalesced", opts)
        return call.run_each(_all_gather_list, list(zip(*outputs, strict=True)), inputs)

    def all_gather_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *given: Any, **named: Any
    ) -> Work:
        opts = options_of(given, named)
        return self._collective("all_gather_into_tensor_coalesced", opts).run_each(_all_gather, outputs, inputs)

    def reduce_scatter_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *given: Any, **named: Any
    ) -> Work:
        opts = options_of(given, named)
        call = self._collective("reduce_scatter_tensor_coalesced", opts)
        return call.run_each(_reduce_scatter, outputs, inputs, [operator_of(opts)] * len(inputs))

    # The names under which PyTorch before 2.13 calls these.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    alltoall_base = all_to_all_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced


def _is_in_join(caller: FrameType | None) -> bool:
    """Returns whether the work is for DDP's reducer, which would keep only the half of it that is C++."""
    for _ in range(_JOIN_DEPTH):
        if caller is None or caller.f_code.co_name == "notify_join_context":
            return caller is not None
        caller = caller.f_back
    return False


def _all_gather(call: Call, output: Tensor, tensor: Tensor) -> Work:
    own = call.input(tensor)
    whole = call.output(output, may_be_strided=_has_rows_of(output, tensor))
    return call.run(Op.ALL_GATHER, (output,), *words(whole, flat=True), *words(own))


def _all_gather_list(call: Call, parts: Sequence[Tensor], tensor: Tensor) -> Work:
    is_even = all(part.numel() == tensor.numel() for part in parts)
    whole, own = call.parted(parts), call.input(tensor, may_be_strided=is_even)
    if is_even:
        return call.run(Op.ALL_GATHER, parts, *words(whole), *words(own))
    return call.run(Op.UNEVEN_ALL_GATHER, parts, *words(whole), *words(own, flat=True), *_counts(parts))


def _reduce_scatter(call: Call, output: Tensor, tensor: Tensor, operator: Any) -> Work:
    reduction = Reduction(call, operator, output.dtype)
    whole = reduction.input(tensor, _has_rows_of(tensor, output))
    own = reduction.output(output, reads=False)
    return call.run(Op.REDUCE_SCATTER, (output,), *words(own), *words(whole, flat=True), reduction.code)


def _has_rows_of(whole: Tensor, part: Tensor) -> bool:
    """Returns whether the engine takes a tensor in its own shape. Any other must be flattened, and so be contiguous."""
    return whole.is_contiguous() or whole.shape[1:] in (part.shape[1:], part.shape)


def _counts(parts: Sequence[Tensor]) -> tuple[int, ...]:
    return len(parts), *(part.numel() * (2 if part.dtype == torch.complex32 else 1) for part in parts)


def _check_even(call: Call, parts: Sequence[Tensor]) -> None:
    if len({part.numel() for part in parts}) > 1:
        raise call.refusal(f"the list has the shapes {[list(part.shape) for part in parts]}; make them equal")
