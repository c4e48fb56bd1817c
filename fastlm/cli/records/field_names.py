"""Resolves the option `field` against the keys of records."""

from fastlm._base.errors import InputError
from fastlm.io.tables.table import list_names, no_column_number, no_heading
from fastlm.text.sources.fields import Field, columns_of


def names_of(field: Field | None, keys: list[str], file: str) -> list[str]:
    """List the parts of a field by name. A number counts among the `keys`."""
    columns = columns_of(field, keys)
    for column in columns:
        if isinstance(column, int) and column > len(keys):
            raise no_column_number(file, column, "field", len(keys))
    return [column if isinstance(column, str) else keys[column - 1] for column in columns]


def missing_field(name: str, keys: list[str], file: str) -> InputError:
    return no_heading(file, name, "field", f"has {list_names(keys)}")
