"""From a word in a user's text to a model's row."""

from functools import cached_property

from kaug.corpus.items import fold


class Lookup:
    def __init__(self, keys: list[str], pretokenized: bool) -> None:
        self.keys = keys
        self.pretokenized = pretokenized  # how the model's corpus was split

    @cached_property
    def exact(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {fold(self.keys[row]): row for row in reversed(range(len(self.keys)))}

    def find(self, word: str) -> int | None:
        """The row of `word`, or else of the first key that differs from it only in case or in Unicode form."""
        row = self.exact.get(word)
        return self._folded.get(fold(word)) if row is None else row
