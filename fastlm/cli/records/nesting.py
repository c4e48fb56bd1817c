"""Finds nested fields, whose names have dots, such as page.text or messages.0.content."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, NoReturn

from fastlm.io.tables.table import TableFile
from fastlm.text.sources.fields import Field, columns_of, texts_of_table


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
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    for key, rest in first_steps(value, name) if isinstance(value, dict) else ():
        if found := find(value[key], rest):
            return Found((key, *found.path), found.value)
    return None


def value_at(value: Any, name: str) -> Any:
    found = find(value, name)
    return found.value if found else None


def names_of(field: Field | None, keys: list[str], file: str) -> list[str]:
    """List the parts of a field by name. A number counts among the `keys`."""
    columns = columns_of(field, keys)
    for column in columns:
        if isinstance(column, int) and column > len(keys):
            refuse_field(column, keys, file)
    return [column if isinstance(column, str) else keys[column - 1] for column in columns]


def refuse_field(field: Field, keys: list[str], file: str) -> NoReturn:
    """Raise what any table with these columns raises for a field that it lacks."""
    next(texts_of_table(TableFile(file, keys or [""], []), field))
    raise AssertionError(field)
