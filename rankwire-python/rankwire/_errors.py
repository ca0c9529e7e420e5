"""The exceptions, and the engine's messages in PyTorch's words."""

from __future__ import annotations

import re

from torch.distributed import DistError


class RankwireError(DistError):
    """Communication or start-up has failed. A bad argument is a ``ValueError`` instead."""

    __module__ = "rankwire"


class DeadlockError(RankwireError):
    """Ranks wait on each other and none can go on. The message shows each one's call and line."""

    __module__ = "rankwire"


class MismatchError(RankwireError):
    """The ranks disagree on a dtype, a shape or a collective. No tensor has changed, and the group works on."""

    __module__ = "rankwire"


class PeerLostError(RankwireError):
    """The call needs a rank that has ended, died or fallen silent."""

    __module__ = "rankwire"

    rank: int = -1
    """The lost rank, in the group of the call."""


class WaitTimeoutError(RankwireError):
    """A wait has outlasted its own limit or its group's timeout."""

    __module__ = "rankwire"


class TensorInUseError(RankwireError):
    """An asynchronous call was given memory that a pending receive will write. Nothing was started."""

    __module__ = "rankwire"


_WORDS = {
    "allReduce": "all_reduce",
    "allGather": "all_gather",
    "allToAll": "all_to_all",
    "reduceScatter": "reduce_scatter",
    "recvNew": "recv_new",
    "duplicate or newGroup": "new_group",
    "newGroup": "new_group",
    "Async": "",
    "await of ": "wait for ",
    "await its": "wait for its",
    "await that": "wait for that",
    "ANY_SOURCE": "None",
    "isend or sendRecv": "isend",
    "the timeout (RANKWIRE_TIMEOUT)": "the timeout of init_process_group or new_group",
    "raise the group's timeout": "raise the timeout of init_process_group or new_group",
    "use withTimeout": "give the group a longer timeout",
    "The group's collectives work again after shrink()": "For further collectives, make a new group",
}
_JAVAS_WORDS = re.compile("|".join(re.escape(word) + (r"(?=[(:])" if word == "Async" else "") for word in _WORDS))


def reword(message: str) -> str:
    return _JAVAS_WORDS.sub(lambda match: _WORDS[match[0]], message)
