import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "fastlm"


def test_headers_include_each_other_by_relative_paths():
    """The build copies them. Clang would take the original, found on its path, for another file."""
    included = [
        header.parent / name
        for header in SOURCE.rglob("*.h")
        for name in re.findall(r'#include "(.+)"', header.read_text("utf-8"))
    ]
    assert included
    assert [path for path in included if not path.exists()] == []
