"""Excel and OpenDocument workbooks. Only this module uses python-calamine."""

from inspect import signature
from itertools import islice

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.dataframes import as_text
from fastlm.io.files import PathLike, display_name, open_seekable
from fastlm.io.tables.delimited import HEADER_ROWS, Dialect, Row, check_rows_above, tidy

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: PathLike, dialect: Dialect) -> tuple[list[str], list[Row]]:
    """Return the header (empty, if none is found) and the rows below, of the sheet that has it."""
    name = display_name(path)
    sheets = _read_sheets(path)
    headers = {title: _find_header(rows, dialect) for title, rows in sheets.items()}
    titles = [title for title, (_, header) in headers.items() if header] or list(sheets)
    if len(titles) > 1:
        raise InputError(
            f"{name} has the sheets {titles[0]!r} and {titles[1]!r}, and either could be meant: "
            "name a column that only one of them has, or hide the others"
        )
    if not titles:
        return [], []
    rows = sheets[titles[0]]
    number, header = headers[titles[0]]
    check_rows_above((number, header), list(tidy(rows[:number])), f"{name}, row")
    return header, rows[number:]


def _read_sheets(path: PathLike) -> dict[str, list[Row]]:
    """Return each visible sheet that is not empty, with its cells as strings."""
    calamine = import_extra("python_calamine", "excel")
    # Releases that have this option warn unless it is given, and Python 3.10 gets one without it.
    parameters = signature(calamine.CalamineWorkbook.get_sheet_by_name).parameters
    options = {"load_merged_cells": False} if "load_merged_cells" in parameters else {}
    sheets = {}
    with open_seekable(path) as file:
        try:
            book = calamine.CalamineWorkbook.from_filelike(file)
            for sheet in book.sheets_metadata:
                if sheet.visible == calamine.SheetVisibleEnum.Visible:
                    cells = book.get_sheet_by_name(sheet.name, **options)
                    values = cells.to_python(skip_empty_area=False)
                    sheets[sheet.name] = [[*map(as_text, row)] for row in values]
        except calamine.CalamineError as error:
            raise InputError(
                f"{display_name(path)} is cut short, damaged, locked by a password, or no workbook "
                f"({error}): save it again, or rename it"
            ) from error
    return {title: [*enumerate(rows, 1)] for title, rows in sheets.items() if any(map(any, rows))}


def _find_header(rows: list[Row], dialect: Dialect) -> Row:
    number, cells = max(islice(tidy(rows), HEADER_ROWS), key=lambda row: dialect.is_header(row[1]))
    return (number, cells) if dialect.is_header(cells) else (0, [])
