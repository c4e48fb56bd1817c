import contextlib
import gzip
import pickle
import struct
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlm import Corpus, FastlmError, FastlmWarning, WordVectors
from fastlm.io import files

TEXT = "2 3\nox 0.5 -1.25 3\nelk 1e-3 2.5 -4\n"
MATRIX = np.array([[0.5, -1.25, 3], [1e-3, 2.5, -4]], np.float32)


def binary(header=b"2 3", words=(b"ox", b"elk"), matrix=MATRIX, end=b"\n"):
    rows = (word + b" " + row.tobytes() + end for word, row in zip(words, matrix, strict=True))
    return header + b"\n" + b"".join(rows)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")

    def load(data, name="vectors", **options):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return WordVectors.load(folder / name, **options)

    return load


FORMS = {
    "plain": TEXT,
    "no header": TEXT[4:],
    "trailing spaces": TEXT.replace("\n", " \n"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + TEXT,
    "mark, no header": "\ufeff" + TEXT[4:],
    "tabs": TEXT.replace(" ", "\t"),
    "blank lines": "\n" + TEXT.replace("\n", "\n\n"),
    "no final newline": TEXT[:-1],
    "title": "Animals of 2024\n" + TEXT,
    "signs": TEXT.replace("0.5", "+.5").replace("1e-3", "1.0E-03"),
    "binary": binary(),
    "binary without newlines": binary(end=b""),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_vectors(load, form):
    vectors = load(FORMS[form])
    assert vectors.words == ["ox", "elk"]
    assert np.array_equal(vectors.matrix, MATRIX)
    assert load(FORMS[form], limit=1).words == ["ox"]
    assert load(FORMS[form], limit=9).words == ["ox", "elk"]


@pytest.mark.parametrize("header", ["2 3\n", ""])
@pytest.mark.parametrize(
    "key", ["a\xa0b", "\x85", "\u3000", "a\u2028", ". . .", "at a@b.com", "route 66", "7", "nan"]
)
def test_keys_are_read_whole(load, header, key):
    vectors = load(header + TEXT[4:].replace("ox", key))
    assert vectors.words == [key, "elk"]
    assert np.array_equal(vectors.matrix, MATRIX)


def test_options_settle_ambiguous_files(load):
    assert load("2 1\n3 4\n5 6\n").words == ["3", "5"]
    assert load("2 1\n3 4\n5 6\n", header=False).words == ["2", "3", "5"]
    assert load(TEXT.replace("elk", "web 2.0"), vector_size=3).words == ["ox", "web 2.0"]


DAMAGE = {
    "too few rows": (TEXT.replace("2 3", "3 3"), "line 1: the header says 3 words, but 2"),
    "too many rows": (TEXT.replace("2 3", "1 3"), "says 1 words, but 2"),
    "huge count": (TEXT.replace("2 3", f"{10**15} 3"), "but 2 follow"),
    "huge size": (TEXT.replace("2 3", f"2 {10**12}"), "1,000,000,000,000 dimensions"),
    "size too small": (TEXT.replace("2 3", "2 2"), "line 2: .* 2 finite numbers, and found 3"),
    "size too large": (TEXT.replace("2 3", "2 4"), "line 2: .* 4 finite numbers, and found 3"),
    "short row": (TEXT.replace(" -4", ""), "line 3: .* 3 finite numbers, and found 2"),
    "long row": (TEXT.replace("-4", "-4 7"), "line 3: .* 3 finite numbers, and found 4"),
    "rows run together": (TEXT[4:] + "a 0.1 0.2 0.3b 1.5 2 3\n", "line 3"),
    "garbled only row": ("ox 0.5 x 3.5\n", "must be a word and its values"),
    "nan": (TEXT.replace("2.5", "nan"), "line 3.*'nan'"),
    "inf": (TEXT.replace("0.5", "-inf"), "line 2.*'-inf'"),
    "overflow": (TEXT.replace("2.5", "1e39"), "line 3.*'1e39'"),
    "decimal commas": (TEXT.replace(".", ","), "line [12]"),
    "commas": (TEXT[4:].replace(" ", ","), "between spaces or tabs"),
    "empty": ("", "holds no word vectors"),
    "header only": ("0 3\n", "holds no word vectors"),
    "prose": ("It was a dark night.\nThe end\n", "holds no word vectors"),
    "binary cut short": (binary()[:-3], "row 2.*cut short"),
    "binary row missing": (binary(b"3 3"), "says 3 words, but 2"),
    "binary size wrong": (binary(b"2 2"), "row"),
    "binary nan": (binary(matrix=MATRIX * np.float32([[1], [np.nan]])), "row 2.*not finite"),
    "binary key missing": (binary(words=(b"ox", b"")), "row 2: no word"),
    "fastText model": (struct.pack("<ii", 793712314, 12), "fastText model that is cut short"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named(load, damage):
    data, message = DAMAGE[damage]
    with pytest.raises(FastlmError, match=message):
        load(data)


def test_a_limit_does_not_excuse_a_wrong_header(load):
    with pytest.raises(FastlmError, match="says 1 words"):
        load(TEXT.replace("2 3", "1 3"), limit=2)


def test_options_that_contradict_a_binary_file_are_refused(load):
    with pytest.raises(FastlmError, match="`vector_size`"):
        load(binary(), vector_size=4)


def test_a_file_cut_inside_its_last_value_warns(load):
    with pytest.warns(FastlmWarning, match="cut short"):
        load("1 2\nox 0.123456 1.2345678e-05\n"[:-5])


def test_a_printable_first_row_is_still_binary(load):
    matrix = np.frombuffer(b"abc?" + struct.pack("<f", 2), np.float32).reshape(2, 1)
    assert np.array_equal(load(binary(b"2 1", matrix=matrix)).matrix, matrix)


def test_a_value_too_small_is_zero(load):
    assert load("ox 1e-60 -1e-300 1\n").matrix.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("data", [TEXT.replace("elk", "ox"), binary(words=(b"ox", b"ox"))])
def test_the_first_of_a_repeated_key_wins(load, data):
    with pytest.warns(FastlmWarning, match="'ox'") as caught:
        vectors = load(data)
    assert len(caught) == 1
    assert vectors.words == ["ox"] and np.array_equal(vectors.matrix, MATRIX[:1])


@pytest.mark.parametrize(
    ("data", "where"),
    [
        (TEXT.encode().replace(b"elk", b"elk\xe4\xb8"), "line 3"),
        (binary(words=(b"ox", b"elk\xe4\xb8")), "row 2"),
    ],
)
def test_a_key_cut_inside_a_character(load, data, where):
    with pytest.raises(FastlmError, match=f"{where}.*`errors`"):
        load(data)
    assert load(data, errors="replace").words == ["ox", "elk\ufffd"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings(load, encoding):
    data = TEXT.replace("elk", "麋鹿").encode(encoding)
    assert load(data, encoding=encoding).words == ["ox", "麋鹿"]
    with pytest.raises(FastlmError, match="`encoding`"):
        load(data)


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle_is_never_loaded(load, protocol):
    with pytest.raises(FastlmError, match=r"pickle.*save_word2vec_format"):
        load(pickle.dumps({"a": 1}, protocol))


def test_a_cut_off_archive(load):
    with pytest.raises(FastlmError, match="cut short"):
        load(gzip.compress(TEXT.encode())[:-6], "vectors.gz")


def test_a_saved_file_without_vectors(tmp_path):
    Corpus(["a b"]).save(tmp_path / "corpus")
    with pytest.raises(FastlmError, match="corpus, which has no vectors"):
        WordVectors.load(tmp_path / "corpus")


def test_rows_and_line_numbers_cross_blocks(load, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 97)
    matrix = np.arange(300, dtype=np.float32).reshape(100, 3) / 8
    words = [f"词{i}" for i in range(100)]
    text = "".join(f"{w} {a} {b} {c}\n" for w, (a, b, c) in zip(words, matrix, strict=True))
    for data in (text, binary(b"100 3", [word.encode() for word in words], matrix)):
        vectors = load(data)
        assert vectors.words == words and np.array_equal(vectors.matrix, matrix)
        assert load(data, limit=50).words == words[:50]
    with pytest.raises(FastlmError, match="line 101"):
        load(text + "ox 1 2\n")


@given(st.sampled_from([TEXT.encode(), binary()]), st.integers(0, 40), st.binary(max_size=4))
def test_mutations_are_read_or_refused(load, data, at, patch):
    with warnings.catch_warnings(), contextlib.suppress(FastlmError):
        warnings.simplefilter("ignore", FastlmWarning)
        assert np.isfinite(load(data[:at] + patch + data[at + 1 :]).matrix).all()


@pytest.mark.parametrize("data", [b"\\ud800 1 2\n", binary(words=(b"ox", b"\\ud800"))])
def test_a_lone_surrogate_is_refused(load, data):
    with pytest.raises(FastlmError, match="`encoding`"):
        load(data, encoding="unicode_escape")


@pytest.mark.parametrize("tiny", ["1e-50", "1e-320", "1e-400", "-2.5E-4000", f"0.{'0' * 400}1"])
def test_a_value_too_small_for_float32_is_zero(load, tiny):
    vectors = load(f"2 2\n1e-400 {tiny} 2\nelk 3 {tiny}\n")
    assert (vectors.words, vectors.matrix.tolist()) == (["1e-400", "elk"], [[0, 2], [3, 0]])
    with pytest.raises(FastlmError, match=r"line 3.*1e400"):
        load(f"2 2\nox {tiny} 2\nelk 3 1e400\n")
