import numpy as np
from numpy.typing import NDArray

def format_rows(
    text: NDArray[np.uint8], offsets: NDArray[np.int64], matrix: NDArray[np.float32], binary: bool
) -> NDArray[np.uint8]: ...
def parse_text_rows(
    lines: bytes, size: int
) -> tuple[list[str], NDArray[np.float32], list[int], int, bool]: ...
def parse_binary_rows(
    data: bytes, size: int, most: int
) -> tuple[list[bytes], NDArray[np.float32], int]: ...
