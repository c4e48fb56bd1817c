"""Opens the vector files of other programs: word2vec's, GloVe's and fastText's."""

import os

from fastlm._base.errors import InputError, SettingError
from fastlm.formats.fasttext import read_fasttext, starts_as_fasttext
from fastlm.formats.word2vec import ReadOptions, read_word2vec
from fastlm.io.files import PathLike, display_name, local_name, open_bytes
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.vector_table import VectorTable


def is_fasttext_file(path: PathLike) -> bool:
    """A stream is not looked at, since it can be read only once."""
    if not os.path.isfile(local_name(path)):
        return False
    with open_bytes(path) as file:
        return starts_as_fasttext(file.peek())


def read_vectors(path: PathLike, options: ReadOptions, mapped: bool) -> VectorTable:
    try:
        with open_bytes(path) as file:
            if starts_as_fasttext(file.peek()):
                wanted = {name: vars(options)[name] for name in ("limit", "encoding", "errors")}
                return table_of(read_fasttext(file, path), file.name, mapped=mapped, **wanted)
            if mapped:
                raise SettingError(
                    "`mmap` needs fastText's .bin, or a file that fastlm saved: "
                    f"fastlm convert {file.name} vectors.fastlm"
                )
            return VectorTable(*read_word2vec(file, options))
    except UnicodeEncodeError as error:  # a few codecs decode to lone surrogates
        raise InputError(
            f"{display_name(path)} is not valid Unicode as {options.encoding}: check `encoding`"
        ) from error
