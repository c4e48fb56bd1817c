"""Resolves the option `field` against the keys of records."""

from typing import NoReturn

from fastlm.io.tables.table import TableFile
from fastlm.text.sources.fields import Field, columns_of, texts_of_table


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
