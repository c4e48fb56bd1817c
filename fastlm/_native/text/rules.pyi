from collections.abc import Callable
from enum import IntFlag

from fastlm._base.arrays import Bytes

class Flag(IntFlag):
    MAY_CHANGE = 1
    IS_UNSPACED = 2
    STARTS_PAIR = 4
    ENDS_PAIR = 8
    HAS_PLAIN_FORM = 16
    DECOMPOSES = 32
    COMPOSES = 64
    IS_INVISIBLE = 128
    IS_INDEX = 256
    IS_SHAPING = 512
    IS_VIRAMA = 1024
    MARKS_BREAKS = 2048
    IS_CASED = 4096
    IS_CASE_IGNORABLE = 8192
    CHANGES_CASE = 16384
    IS_ORDERED = 32768

class TokenRules:
    def __init__(
        self,
        roles: Bytes,
        unpaired_roles: Bytes | None = None,
        edition: int = 0,
        make_tables: Callable[[], object] | None = None,
    ) -> None: ...
    def split(self, text: str) -> list[str]: ...
    def fold(self, text: str) -> str: ...
