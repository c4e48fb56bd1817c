from typing import Any

class ReadOnlyList(list[Any]):
    def _append(self, value: Any) -> None: ...

class ReadOnlyDict(dict[Any, int]):
    def _set(self, key: Any, value: int) -> None: ...
