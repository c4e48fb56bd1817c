from fastlm._base.arrays import Bytes, Int64s

class RecordParser:
    def extract(
        self, data: bytes, offsets: Int64s, min_run: int
    ) -> tuple[Bytes, Int64s, Int64s]: ...

class DelimitedParser(RecordParser):
    def __init__(
        self, delimiter: str, is_csv: bool, width: int, indices: list[int], heading: str | None
    ) -> None: ...

class JsonParser(RecordParser):
    def __init__(self, keys: list[str | tuple[str, ...]]) -> None: ...
