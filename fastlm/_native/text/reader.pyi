from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._native.text import tokens
from fastlm._native.text.phrases import PhraseMatcher
from fastlm._native.text.rules import TokenRules

UNKNOWN: int
DROPPED: int
EXCLUDED: int

_Text = str | Iterable[Any]

class StringTable(tokens.StringTable):
    @staticmethod
    def of(text: Bytes, offsets: Int64s) -> StringTable: ...

class Reader:
    def __init__(
        self,
        table: StringTable,
        rules: TokenRules,
        prepare: Callable[[str], Sequence[str]] | None = None,
        passes: Sequence[tuple[PhraseMatcher, Int32s, Int32s]] = (),
        model_ids: Int32s | None = None,
        resolve: Callable[[str], int] | None = None,
    ) -> None: ...
    def find(self, word: object) -> int: ...
    def spell(self, texts: Iterable[_Text]) -> tuple[Int32s, Int64s, Bytes, Int64s]: ...
    def ids(self, text: _Text) -> Int32s: ...
    def encode(self, texts: Iterable[_Text]) -> tuple[Int32s, Int64s]: ...
    def tabulate(self, texts: Iterable[_Text]) -> tuple[Int32s, Int64s, Bytes, Int64s, Int64s]: ...
    def bag(self, text: _Text) -> tuple[Int32s, Int64s]: ...
    def bags(self, texts: Iterable[_Text]) -> tuple[Int32s, Int64s, Int64s]: ...
