"""Writes word2vec's text and binary formats."""

import codecs
import re

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm._native.files.rows import format_rows
from fastlm.io.files import PathLike, write_bytes
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.matrices import Rows

_SPACES = " \t\n\r"
_VALUES_AT_ONCE = 1 << 17


def write_vectors(
    path: PathLike,
    vocabulary: Vocabulary,
    matrix: Rows,
    binary: bool,
    header: bool,
    replace_spaces: str | None,
) -> None:
    if binary and not header:
        raise SettingError("a `binary` file cannot be read without its `header`: keep it")
    if not isinstance(replace_spaces, str | None):
        raise WrongTypeError(f"`replace_spaces` must be a text such as _, not {replace_spaces!r}")
    words = writable_words(vocabulary, replace_spaces)
    if not header and words.text[:3].tobytes() == codecs.BOM_UTF8:
        raise InputError("the first word would lose its byte-order mark: keep the `header`")
    step = max(1, _VALUES_AT_ONCE // matrix.shape[1])

    def lines(start: int) -> NDArray[np.uint8]:
        offsets = words.offsets[start : start + step + 1]
        text = words.text[offsets[0] : offsets[-1]]
        return format_rows(text, offsets - offsets[0], matrix[start : start + step], binary)

    with write_bytes(path) as file:
        if header:
            file.write(b"%d %d\n" % matrix.shape)
        for block in map_in_threads(lines, range(0, len(matrix), step), usable_cores()):
            file.write(block.data)


def writable_words(vocabulary: Vocabulary, stand_in: str | None) -> Vocabulary:
    """Return the words as these formats hold them, or refuse one that they cannot."""
    words = _without_spaces(vocabulary, stand_in)
    if not words.text.all():
        word = next(word for word in words.words if "\0" in word)
        raise InputError(f"the word {word!r} holds a NUL, which only a .fastlm file can keep")
    return words


def _without_spaces(vocabulary: Vocabulary, stand_in: str | None) -> Vocabulary:
    if not np.isin(vocabulary.text, list(_SPACES.encode())).any():
        return vocabulary
    space = re.compile(f"[{_SPACES}]")
    if stand_in is None or space.search(stand_in):
        word = next(filter(space.search, vocabulary.words))
        raise InputError(
            f"the word {word!r} holds white space, which the word2vec formats cannot: "
            "set `replace_spaces` to a stand-in such as _"
        )
    try:
        return Vocabulary.of([space.sub(lambda _: stand_in, word) for word in vocabulary.words])
    except InputError as error:
        raise InputError(f"with spaces replaced, {error}: change `replace_spaces`") from error
