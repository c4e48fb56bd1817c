"""Which format a file is taken for, and what is said of a file of another kind."""

import gzip
import io
import shutil
import tracemalloc

import numpy as np
import pytest

from fastlm import FastlmWarning, InputError, WordVectors

OX, ELK = "ox 0.5 1.5 2.5\n", "elk 3.5 4.5 5.5\n"
ROWS = {"ox": [0.5, 1.5, 2.5], "elk": [3.5, 4.5, 5.5]}


@pytest.fixture
def load(tmp_path):
    def load(data, name="v", **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        vectors = WordVectors.load(tmp_path / name, **options)
        return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))

    return load


def binary(rows, end=b"\n"):
    body = (f"{word} ".encode() + np.float32(row).tobytes() + end for word, row in rows.items())
    return f"{len(rows)} {len(rows['ox'])}\n".encode() + b"".join(body)


@pytest.mark.parametrize("name", ["v", "v.bin"])
@pytest.mark.parametrize(("word", "encoding"), [("élan", "latin-1"), ("鹿" * 200, "utf-8")])
def test_text_is_text_whatever_its_words_and_name(load, name, word, encoding):
    data = f"2 3\n \n{OX}{ELK}".replace("elk", word).encode(encoding)
    assert load(data, name, encoding=encoding) == {"ox": ROWS["ox"], word: ROWS["elk"]}


def test_floats_that_are_printable_are_still_binary(load):
    assert load(binary({"ox": [0.7]})) == {"ox": [np.float32(0.7)]}  # whose bytes are "333?"


def test_floats_that_look_like_a_row_of_text_need_the_option(load):
    rows = {"ox": np.frombuffer(b"1 2\n3 4\n", "<f4").tolist(), "elk": [1, 2]}
    with pytest.raises(InputError, match="set `binary`"):
        load(binary(rows))
    assert load(binary(rows), binary=True) == rows


def test_a_file_that_is_both_is_text_unless_the_option_says_otherwise(load):
    data = "1 1\nox 1234\n"
    assert load(data, "v.bin") == {"ox": [1234]}
    assert load(data, binary=True) == {"ox": np.frombuffer(b"1234", "<f4").tolist()}


@pytest.mark.parametrize("limit", [None, 1])
@pytest.mark.parametrize(
    "rows",
    [
        OX.replace("1.5", "1x5") + ELK,
        OX.replace("1.5", "\0\0\0") + ELK,
        OX.replace("2.5", "2.?") + ELK,
        "ox nan nan nan\n鹿 nan nan nan\n",
        "ox 1\n鹿 2\n",
    ],
)
def test_damaged_text_is_not_read_as_binary_though_it_has_the_length(load, rows, limit):
    with pytest.raises(InputError, match=r"line [12]"):
        load("2 3\n" + rows, limit=limit)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (f"2 3\n{OX}{ELK}", {"binary": True}, "as text: leave out `binary`"),
        (f"2 3\n{OX}{ELK}".replace(".", ","), {}, "line 2.*'2,5'"),
        (binary(ROWS), {"binary": False}, "set `binary`"),
        (binary(ROWS).replace(b"2 3", b"2 2"), {}, "binary row.*set `binary`"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(load, data, options, message):
    with pytest.raises(InputError, match=message):
        load(data, **options)


@pytest.mark.parametrize("key", ["", " "])
@pytest.mark.parametrize("form", ["header", "bare", "binary", "binary without newlines"])
def test_a_blank_key_costs_only_its_row(load, key, form):
    text, rows = f"{key} 7.5 8.5 9.5\n{OX}{ELK}", {key: [7.5, 8.5, 9.5], **ROWS}
    forms = {"header": "3 3\n" + text, "bare": text, "binary": binary(rows)}
    with pytest.warns(FastlmWarning, match="1 words that are empty.* in row 1"):
        assert load(forms.get(form, binary(rows, b""))) == ROWS


def test_a_short_row_of_a_number_is_no_blank_key(load):
    with pytest.raises(InputError, match="line 3"):
        load(f"{OX}{ELK}7 8.5 9.5\n")


def test_stanfords_header_leaves_out_unk(load):
    assert load(f"2 3\n{OX}{ELK}<unk> 1 2 3\n") == {**ROWS, "<unk>": [1, 2, 3]}
    with pytest.raises(InputError, match="says 1 words, but 3"):
        load(f"1 3\n{OX}{ELK}<unk> 1 2 3\n")


def test_a_matrix_without_words(load):
    matrix = "0.12345 1.5 2.5\n-0.5 3.5 4.5\n"
    with pytest.raises(InputError, match="matrix without words"):
        load(matrix)
    assert list(load(matrix, vector_size=2)) == ["0.12345", "-0.5"]
    assert list(load("7 1.5 2.5\n9 3.5 4.5\n")) == ["7", "9"]
    with pytest.raises(InputError, match=r"401\.9.*`vector_size`, 2"):
        load("401.9 1.5 2.5\n250 3.5 4.5\n")


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_is_refused(tmp_path, form):
    (tmp_path / "inside").write_text(OX)
    with pytest.raises(InputError):
        WordVectors.load(shutil.make_archive(str(tmp_path / "download"), form, tmp_path, "inside"))


def test_a_tag_may_be_a_word(load):
    assert list(load(OX.replace("ox", "<html>"))) == ["<html>"]


def test_other_kinds_are_refused(load):
    np.save(array := io.BytesIO(), np.eye(2))
    for data, kind in [
        (array.getvalue(), "not utf-8"),
        (gzip.compress(OX.encode()), "not utf-8"),
        ("\n<!DOCTYPE html>\n<html>Error 404\n</html>\n", "no word vectors"),
        ('{"ox": [0.5, 1.5]}', "JSON"),
        ("Well, it rained.\nWe left; they stayed.\n", "corpus"),
        ("the war ended in 1945\nhe was born in 1950\n", "corpus"),
    ]:
        with pytest.raises(InputError, match=kind):
            load(data)


@pytest.mark.parametrize(("above", "end"), [("", ""), ("", "0.5"), (OX * 30, "")])
def test_refusing_a_corpus_on_one_line_does_not_split_it(load, above, end):
    data = (above + "an ox " * 1_000_000 + end).encode()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"corpus|line 31"):
            load(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12 * len(data)
