"""Finds nested fields, whose names have dots, such as page.text or messages.0.content."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple


class Found(NamedTuple):
    path: tuple[str, ...]
    value: Any


def first_steps(keys: Collection[str], name: str) -> Iterator[tuple[str, str]]:
    """Yield each key that a name may start with, and the name's rest. Another case comes last."""
    for fold in (str, str.lower):
        for key in sorted(keys, key=len, reverse=True):  # a key may have dots itself
            if fold(name + ".").startswith(fold(key + ".")):
                yield key, name[len(key) + 1 :]


def find(value: Any, name: str) -> Found | None:
    if not name:
        return Found((), value)
    if not isinstance(value, dict | list):
        return None
    items = value.items() if isinstance(value, dict) else enumerate(value)
    children = {str(key): child for key, child in items}
    for key, rest in first_steps(children, name):
        if found := find(children[key], rest):
            return Found((key, *found.path), found.value)
    return None


def value_at(value: Any, name: str) -> Any:
    found = find(value, name)
    return found.value if found else None
