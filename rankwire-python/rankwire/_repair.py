"""Takes replacements for lost ranks into a group."""

from __future__ import annotations

from typing import Any

import torch.distributed as dist

from . import _cuda, _lifecycle
from ._engine import Op, call, last_text
from ._group import ProcessGroup


def repair(group: Any = None) -> dist.ProcessGroup:
    """Waits for a replacement for each lost rank, and returns the group, which is whole again.

    Every rank that is left calls this after a ``PeerLostError``. A replacement's ``init_process_group`` returns at the
    same time. Subgroups and ``DistributedDataParallel`` must then be made again, on all ranks.
    """
    chosen = _own(group, "repair")
    with _lifecycle.noting_descriptors():
        call(Op.REPAIR, chosen.handle)
    chosen.set_timeout(chosen.timeout)
    chosen.monitored_barriers = 0
    chosen.route = _cuda.Route(chosen.size(), is_default=chosen is dist.group.WORLD)
    return chosen


def newcomers(group: Any = None) -> list[int]:
    """Returns the ranks that the group's last repair has replaced. A replacement finds itself among them."""
    call(Op.NEWCOMERS, _own(group, "newcomers").handle)
    return [int(rank) for rank in last_text().split()]


def _own(group: Any, name: str) -> ProcessGroup:
    chosen = dist.group.WORLD if group is None else group
    if not isinstance(chosen, ProcessGroup):
        raise ValueError(f'{name} needs a group of the backend "rankwire" that this rank is in, and got {chosen}')
    return chosen
