"""An all-to-all exchange between Dask workers, which bypasses the scheduler.

Each node connects to every other worker's own port, and is then sent all that is meant for it, with no replies. So no
port is opened, and whoever may connect could also run tasks there. It is the receiver that connects, because reading
costs twice as much as writing: this way, reading has threads of its own, and the worker's event loop only writes.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Hashable
from typing import Any

from distributed import Worker
from distributed.comm.core import Comm

from kaug.distribute import dask_internals

_LEASE_SECONDS = 120  # how long a worker goes on without hearing from the driver, which may have been killed
_POLL_SECONDS = 0.2  # how soon threads notice a lost connection or an expired lease
_READING_THREADS = 2  # TLS and sockets release the GIL
_MOST_AHEAD = 2  # how many more messages of an exchange a node may have sent than it has received

_Tagged = tuple[Hashable, Any]  # a tag and a message


class Abandoned(Exception):
    """This attempt at training is over, since a node or the driver is gone."""


class AllToAll:
    """One worker's end of the exchange, for one attempt at training.

    `addresses` lists all the workers that take part, in the same order on each. `node` is this worker's index in that
    list, and `nodes` is its length. Until `close` is called, the worker accepts requests called `name`.
    """

    def __init__(self, worker: Worker, name: str, addresses: list[str]) -> None:
        self.name = name
        self.node = addresses.index(worker.address)
        self.nodes = len(addresses)
        self._worker = worker
        self._addresses = addresses
        # Each node starts with the next, so that they don't all write to the same one first.
        self._others = [(self.node + offset) % self.nodes for offset in range(1, self.nodes)]
        # By tag: the messages that are not yet due, with their receivers
        self._held: dict[Hashable, deque[tuple[int, _Tagged]]] = {}
        self._unsent: list[asyncio.Queue[_Tagged | None]] = [asyncio.Queue() for _ in addresses]  # None ends each
        self._received: dict[Hashable, dict[int, Any]] = {}  # by tag, then by sender
        self._changed = threading.Condition()
        self._fault = ""
        self._lease_end = 0.0
        self.renew()
        dask_internals.add_handler(worker, name, self._write_to)

    def connect(self) -> None:
        """Start to receive. All nodes must have made their ends by now."""
        for first in range(min(_READING_THREADS, len(self._others))):
            reading = self._read_while_leased(self._others[first::_READING_THREADS])
            threading.Thread(target=asyncio.run, args=[reading], name=self.name, daemon=True).start()

    def renew(self) -> None:
        """Extend the lease, since the driver is still there."""
        self._lease_end = time.monotonic() + _LEASE_SECONDS

    def close(self) -> None:
        """End all connections, and raise `Abandoned` in every thread that waits for messages."""
        dask_internals.remove_handler(self._worker, self.name)
        for receiver in self._others:
            self._enqueue(receiver, None)
        with self._changed:
            self._lease_end = 0.0
            self._changed.notify_all()

    def exchange(self, tag: Hashable, messages: list[Any]) -> list[Any]:
        """Send `messages[i]` to node i, and return the message that each node sends here under the same tag.

        This is MPI's all-to-all. Several threads may call it at once, each with a tag of its own.
        """
        with self._changed:
            self._held[tag] = deque((receiver, (tag, messages[receiver])) for receiver in self._others)
            self._keep(tag, self.node, messages[self.node])
            while not self._fault and self._is_leased():
                if len(self._received[tag]) == self.nodes:
                    del self._held[tag]
                    by_sender = self._received.pop(tag)
                    return [by_sender[sender] for sender in range(self.nodes)]
                self._changed.wait(_POLL_SECONDS)
        raise Abandoned(self._fault)

    def _is_leased(self) -> bool:
        return time.monotonic() <= self._lease_end

    def _keep(self, tag: Hashable, sender: int, message: Any) -> None:
        with self._changed:
            by_sender = self._received.setdefault(tag, {})
            by_sender[sender] = message
            self._release(tag)
            if len(by_sender) == self.nodes:
                self._changed.notify_all()

    def _release(self, tag: Hashable) -> None:
        """Send a further message for each that has come, as MPI's pairwise exchange does.

        If all went at once, they would overflow the queues of the link, and TCP would pause to recover what was lost.
        """
        held = self._held.get(tag)
        still_to_come = self.nodes - len(self._received[tag])
        while held and len(held) > still_to_come - _MOST_AHEAD:
            self._enqueue(*held.popleft())

    def _enqueue(self, receiver: int, tagged: _Tagged | None) -> None:
        dask_internals.call_on_event_loop(self._worker, self._unsent[receiver].put_nowait, tagged)

    async def _write_to(self, comm: Comm, receiver: int) -> None:
        while tagged := await self._unsent[receiver].get():
            await dask_internals.write(comm, tagged)
            del tagged  # or it would stay in memory until the next comes

    async def _read_while_leased(self, senders: list[int]) -> None:
        """The tasks are cancelled when this returns."""
        tasks = [asyncio.create_task(self._read_from(sender)) for sender in senders]
        while self._is_leased() and not all(task.done() for task in tasks):
            await asyncio.sleep(_POLL_SECONDS)

    async def _read_from(self, sender: int) -> None:
        """Nothing awaits this coroutine, so its end is reported to the threads that wait for messages."""
        cause = ""
        try:
            comm = await dask_internals.call_handler(
                self._worker, self._addresses[sender], self.name, receiver=self.node
            )
            try:
                while tagged := await dask_internals.read(comm):
                    self._keep(tagged[0], sender, tagged[1])
                    del tagged
            finally:
                comm.abort()
        except Exception as error:
            cause = f": {error!r}"
        finally:
            self._fault = self._fault or f"node {sender} has left{cause}"
