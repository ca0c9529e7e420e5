"""How the ranks of a new world find each other, given the store that PyTorch hands a backend.

Under a launcher, the engine meets at the launcher's store by itself, as Java ranks do. Otherwise rank 0 hosts a store
that asks for the job's token, and only its address passes through PyTorch's. Both stay for the world's life,
so that a replacement finds them.
"""

from __future__ import annotations

import contextlib
import os
import socket
import time
import uuid
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from ._engine import Op, Text, call, last_text, start, text_of
from ._errors import RankwireError, WaitTimeoutError
from ._work import nanoseconds

_ADDRESS = "rankwire/address"
_LOOPBACK = "127.0.0.1"
_PROBE_SECONDS = 2

# Stands for the host of PyTorch's store, whose name may be a loopback address there and another one elsewhere.
_STORES_HOST = "-"

# The addresses at which this process has met a world. Its next world has another, even if the port is the same.
_used: set[str] = set()


def join(store: Any, rank: int, size: int, timeout: timedelta, is_default: bool) -> tuple[int, int | None]:
    """Returns the engine's number for the world once all have joined, and the port of a store to close after it."""
    variables = dict(os.environ)
    interface = variables.get("GLOO_SOCKET_IFNAME", "").partition(",")[0]
    if interface.strip() and not variables.get("RANKWIRE_NETWORK_INTERFACE", "").strip():
        variables["RANKWIRE_NETWORK_INTERFACE"] = interface
    server = _tcp_store(store)
    meeting = _Meeting(store, server.host if server else None, rank, size, timeout)
    try:
        if size > 1 and not (is_default and _is_launchers(server, rank, size)):
            host, port = meeting.host(variables) if rank == 0 else meeting.find_rank_zero()
            variables.update(
                RANKWIRE_INIT_METHOD="env://",
                MASTER_ADDR=host,
                MASTER_PORT=str(port),
                RANKWIRE_TOKEN_STORE_PORT=str(port),
                TORCHELASTIC_USE_AGENT_STORE="True",
            )
        text = text_of(variables)
        return call(Op.JOIN, rank, size, nanoseconds(timeout), *text.words), meeting.hosted_port
    except BaseException:
        if meeting.hosted_port is not None:
            call(Op.CLOSE_STORE, meeting.hosted_port)
        raise


def _tcp_store(store: Any) -> Any:
    while isinstance(store, dist.PrefixStore):
        store = store.underlying_store
    return store if isinstance(store, dist.TCPStore) else None


def _is_launchers(server: Any, rank: int, size: int) -> bool:
    names = ("TORCHELASTIC_USE_AGENT_STORE", "MASTER_PORT", "RANK", "WORLD_SIZE")
    given = [os.environ.get(name, "").strip() for name in names]
    return server is not None and given == ["True", str(server.port), str(rank), str(size)]


class _Meeting:
    def __init__(self, store: Any, stores_host: str | None, rank: int, size: int, timeout: timedelta) -> None:
        self._store = store
        self._stores_host = stores_host
        self._rank = rank
        self._size = size
        self._timeout = timeout
        self._left_seconds = timeout.total_seconds()
        self._looked_seconds = time.monotonic()
        self._nap_seconds = 0.001
        self.hosted_port: int | None = None

    def host(self, variables: dict[str, str]) -> tuple[str, int]:
        """A replacement takes its predecessor's address over, since the survivors look for it there."""
        # First, so that the JVM starts while the others are on their way.
        start()
        own, text = Text(self._own_host(variables)), text_of(variables)
        address, host, port = self._published()
        with contextlib.suppress(RankwireError):
            if address and _listens(host, port):
                # The engine finds out who holds the rank.
                return host, port
            if address:
                self.hosted_port = call(Op.OPEN_STORE, self._size, port, *own.words, *text.words)
        if self.hosted_port is None:
            self.hosted_port = call(Op.OPEN_STORE, self._size, 0, *own.words, *text.words)
        bound = last_text()
        if (bound, self.hosted_port) != (host, port):
            shown = _STORES_HOST if bound == self._stores_host and not _is_loopback(bound) else bound
            address = f"{shown} {self.hosted_port} {uuid.uuid4().hex}"
            self._store.set(_ADDRESS, address)
        _used.add(address)
        return bound, self.hosted_port

    def _published(self) -> tuple[str, str, int]:
        """Returns the address in PyTorch's store with its host and port, or nothing if it is of an earlier world."""
        address = self._store.get(_ADDRESS).decode() if self._store.check([_ADDRESS]) else ""
        if not address or address in _used:
            return "", "", 0
        host, port = address.split()[:2]
        return address, self._stores_host or host if host == _STORES_HOST else host, int(port)

    def _own_host(self, variables: dict[str, str]) -> str:
        if self._stores_host is not None:
            return _address_towards(self._stores_host) or self._stores_host
        if variables.get("RANKWIRE_NETWORK_INTERFACE", "").strip():
            return _LOOPBACK
        keys = {rank: f"rankwire/host/{rank}" for rank in range(1, self._size)}
        while not self._store.check(list(keys.values())):
            self._nap("ranks " + ", ".join(str(rank) for rank, key in keys.items() if not self._store.check([key])))
        hosts = {self._store.get(key).decode() for key in keys.values()}
        return _LOOPBACK if hosts == {socket.gethostname()} else socket.gethostname()

    def find_rank_zero(self) -> tuple[str, int]:
        """The store may hold the address of an earlier job, at which nothing listens."""
        if self._stores_host is None:
            self._store.set(f"rankwire/host/{self._rank}", socket.gethostname())
        start()
        while True:
            address, host, port = self._published()
            if address and _is_loopback(host) and self._stores_host and _address_towards(self._stores_host):
                raise RankwireError(
                    f"rank {self._rank} cannot reach rank 0, which is on another host and listens at {host}; give"
                    f" rank 0 MASTER_ADDR={self._stores_host} too, or set RANKWIRE_NETWORK_INTERFACE on every rank"
                )
            if address and _listens(host, port):
                _used.add(address)
                return host, port
            self._nap(f"rank 0, which does not answer at {host}:{port}" if address else "rank 0")

    def _nap(self, awaited: str) -> None:
        now = time.monotonic()
        # A longer gap than any look takes means that the process was suspended.
        self._left_seconds -= min(now - self._looked_seconds, _PROBE_SECONDS)
        self._looked_seconds = now
        if self._left_seconds < 0:
            raise WaitTimeoutError(
                f"rank {self._rank} gave up after waiting {self._timeout} for {awaited}; start every rank with the"
                " backend rankwire and the same store, or raise the timeout"
            )
        time.sleep(self._nap_seconds)
        self._nap_seconds = min(0.05, self._nap_seconds * 1.2)


def _is_loopback(host: str) -> bool:
    return host.lower() in ("localhost", "::1") or host.startswith("127.")


def _address_towards(host: str) -> str | None:
    """Returns this machine's address on the way to another one, or nothing if the host is this one."""
    family, kind, _, _, address = socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as route:
        # This sends nothing.
        route.connect(address)
        own = str(route.getsockname()[0])
    return None if own == address[0] or _is_loopback(own) else own


def _listens(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=_PROBE_SECONDS).close()
    except socket.gaierror as error:
        raise RankwireError(
            f"rank 0's host {host} is unknown here ({error}); set RANKWIRE_NETWORK_INTERFACE on every rank"
        ) from None
    except OSError:
        return False
    return True
