"""Messages from worker to worker, over Dask's own connections and past its scheduler."""

import asyncio
import threading
import time
from typing import Any

from distributed.protocol.serialize import ToPickle

_LEASE_SECONDS = 120  # without a word from the driver, which may have been killed


class Abandoned(Exception):
    """This attempt is over, since a node or the driver is gone."""


class Post:
    """One worker's letter box for one attempt. While it is open, the worker serves requests of that `name`."""

    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self._worker, self.name, self._addresses = worker, name, addresses
        self.node, self.nodes = addresses.index(worker.address), len(addresses)
        self._letters: dict[tuple[int, int], Any] = {}
        self._arrival, self._number, self._expiry = threading.Condition(), 0, 0.0
        self.renew()
        worker.handlers[name] = self._receive

    def renew(self) -> None:
        self._expiry = time.monotonic() + _LEASE_SECONDS

    def close(self) -> None:
        self._worker.handlers.pop(self.name, None)
        with self._arrival:
            self._expiry = 0.0
            self._arrival.notify_all()

    def _receive(self, number: int, sender: int, letter: Any) -> None:
        with self._arrival:
            self._letters[number, sender] = letter
            self._arrival.notify_all()

    async def _send(self, number: int, letters: list[Any]) -> None:
        await asyncio.gather(
            *(
                getattr(self._worker.rpc(address), self.name)(number=number, sender=self.node, letter=letters[node])
                for node, address in enumerate(self._addresses)
                if node != self.node
            )
        )

    def exchange(self, messages: list[Any]) -> list[Any]:
        """Send each node its message, and wait for one from each."""
        self._number += 1
        wanted = [(self._number, node) for node in range(self.nodes)]
        self._receive(self._number, self.node, messages[self.node])
        letters = [ToPickle(message) for message in messages]
        sending = asyncio.run_coroutine_threadsafe(self._send(self._number, letters), self._worker.loop.asyncio_loop)
        with self._arrival:
            while True:
                if time.monotonic() > self._expiry or (sending.done() and sending.exception()):
                    raise Abandoned(sending.exception() if sending.done() else None)
                if all(key in self._letters for key in wanted):
                    return [self._letters.pop(key) for key in wanted]
                self._arrival.wait(0.5)
