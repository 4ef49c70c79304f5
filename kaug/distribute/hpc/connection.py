"""How a worker job finds its driver: through a private file, so that no key or address shows on a command line."""

import ipaddress
import json
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import psutil

from kaug.distribute import dask_internals, local
from kaug.runtime.errors import ClusterError

CONNECTION_FILE = "ticket.json"
_MOST_HOSTS_TRIED = 8
_ANY_PORT = 9


@dataclass(frozen=True, kw_only=True)
class Connection:
    """All that a worker job needs to join a run."""

    scheduler_address: str  # of the Dask scheduler in the driver
    tls: dict[str, str]  # this run's `ca_file`, `cert` and `key`, as PEM text
    network: str  # as in the profile
    processes: int  # how many Dask workers the job starts
    timeout: float  # how many seconds they try to reach the scheduler

    def write(self, path: Path) -> None:
        path.touch(mode=0o600)  # before the key is in it
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _address_towards(host: str) -> str | None:
    """This machine's address on the route to a host. Connecting a UDP socket looks the route up, and sends nothing."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, _ANY_PORT))
        return str(probe.getsockname()[0])
    return None


def interfaces() -> dict[str, str]:
    """The IPv4 address of each network interface but loopback."""
    return {
        name: entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and not _is_loopback(entry.address)
    }


def _no_address(network: str) -> ClusterError:
    return ClusterError(
        f"The profile's network, {network}, has no address on {socket.gethostname()} that other nodes can reach. "
        f"Set `network` to an interface that all nodes have. This one has: {', '.join(interfaces()) or 'none'}."
    )


def _interface_address(network: str) -> str:
    if network == "loopback":
        return local.LOOPBACK
    try:
        return dask_internals.interface_address(network)
    except (OSError, ValueError) as error:
        raise _no_address(network) from error


def driver_address(network: str, list_hosts: Callable[[], list[str]]) -> str:
    """The one address on which the driver listens. `list_hosts` names the nodes that must reach it."""
    if network != "hostname":
        return _interface_address(network)
    named = _address_towards(socket.gethostname())
    if named and not _is_loopback(named):
        return named
    # Debian and Ubuntu give a host's own name the address 127.0.1.1. The route to another node shows the real one.
    has_local_node = False
    for host in list_hosts()[:_MOST_HOSTS_TRIED]:
        address = _address_towards(host)
        if address and not _is_loopback(address):
            return address
        has_local_node |= address is not None
    if has_local_node:  # and no other
        return local.LOOPBACK
    addresses = list(interfaces().values()) or [local.LOOPBACK]
    if len(addresses) > 1:
        raise _no_address(network)
    return addresses[0]


def worker_address(connection: Connection) -> str:
    """The one address on which a worker listens. Raises `ClusterError` if the driver can't be reached."""
    driver = urlsplit(connection.scheduler_address)
    own = None if connection.network == "hostname" else _interface_address(connection.network)
    timeout = connection.timeout / 2  # so that the job can say why it failed before the driver cancels it
    try:
        with socket.create_connection((driver.hostname, driver.port or 0), timeout) as probe:
            return own or str(probe.getsockname()[0])
    except OSError as error:
        raise ClusterError(
            f"{socket.gethostname()} can't reach the driver at {driver.netloc} ({error.strerror or error}). "
            f"The profile's `network` is {connection.network}, and this node has: {', '.join(interfaces()) or 'none'}."
        ) from error
