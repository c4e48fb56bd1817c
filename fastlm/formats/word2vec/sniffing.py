"""Tells word2vec's binary format from its text, by which of the two layouts fits the rows."""

import re
from typing import NamedTuple

import numpy as np

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm._native.files.rows import parse_binary_rows, parse_text_rows
from fastlm.formats.word2vec.layout import Layout, binary_layout

_SAMPLE_BYTES = 1 << 16
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")


class Verdict(NamedTuple):
    binary: bool
    doubtful: bool  # the layout does not fit, so an error may come from the wrong choice


def text_or_binary(start: bytes, name: str, suffix: str, asked: bool | None) -> Verdict:
    """Judge a file by its first bytes, unless the user has `asked` for one of the two."""
    if (form := binary_layout(start)) is None:
        return Verdict(bool(asked), doubtful=not asked and suffix == ".bin")
    most = max(_SAMPLE_BYTES, 64 * form.size)
    body = start[:most].partition(b"\n")[2]
    lines = body.rpartition(b"\n")[0] if len(start) > most else body
    text = lines.replace(b"\r", b"\n").decode("latin-1") + "\n"
    keys, _, _, _, all_parsed = parse_text_rows(text.encode(), form.size)
    floats = _float_bytes(body, form)
    if keys and all_parsed:
        wanted = suffix == ".bin" if asked is None else asked
        return Verdict(wanted and _ties(floats, name, asked), doubtful=False)
    fits = _are_likely(floats)
    if asked is None:
        is_unlike_text = not floats.isascii() or _starts_unlike_text(body, form.size)
        asked = fits or (not keys and is_unlike_text)
    return Verdict(asked, doubtful=not (asked and fits))


def _float_bytes(body: bytes, form: Layout) -> bytes:
    """Return the values of the rows, or nothing if these are not laid out as binary ones."""
    keys, rows, used = parse_binary_rows(body, form.size, form.rows or 0)
    has_more = len(keys) == form.rows and body[used:].strip()
    return b"" if has_more or b"\n" in b"".join(keys) else rows.tobytes()


def _are_likely(floats: bytes) -> bool:
    """Text can be cut into floats too, but they are positive, and tiny or huge."""
    values = np.frombuffer(floats, np.float32)
    usual = np.signbit(values) | ((values > 5e-4) & (values < 1e5))
    return bool(_CONTROL.search(floats)) or 2 * int(usual.sum()) >= max(1, len(values))


def _starts_unlike_text(body: bytes, size: int) -> bool:
    values = body.lstrip().partition(b" ")[2]
    first_row = re.split(rb"[\r\n]", values[: 4 * size], maxsplit=1)[0]
    # One short row of floats may happen to be printable, so look at more.
    return not first_row.isascii() or bool(_CONTROL.search(values[: 4 * max(size, 64)]))


def _ties(floats: bytes, name: str, asked: bool | None) -> bool:
    """Say if rows that are good text are binary rows just as well."""
    if not floats or re.search(rb"[\r\n]", floats):
        if asked:
            raise InputError(f"{name} holds its values as text: leave out `binary`")
        return False
    warn(f"{name} is read as binary, but is good text too: if it is text, turn `binary` off")
    return True
