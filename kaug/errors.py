"""Errors that a user can mend. Each message gives the input, the fault and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class KaugError(ValueError):
    """A mistake in the input or the settings. The command line prints it without a traceback."""


class DamagedStoreError(KaugError):
    """A store with a missing, cut or altered file."""


class EmptyDocumentError(KaugError):
    """A document with no word that the model knows, which is at no distance from anything."""


class UnknownItemError(KaugError, KeyError):
    """A query for an item that the model lacks."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote it


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest spellings, or nothing."""
    near = get_close_matches(name, list(choices), n=3, cutoff=0.7)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
