import errno
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastlm import FastlmError, WordVectors
from fastlm.formats import word2vec

WORDS = st.text(st.characters(codec="utf-8", exclude_characters=" \t\r\n"), min_size=1, max_size=6)
FLOATS = st.floats(width=32, allow_nan=False, allow_infinity=False)


@st.composite
def tables(draw):
    words = draw(st.lists(WORDS, min_size=1, max_size=5, unique=True))
    shape = len(words), draw(st.integers(1, 6))
    return WordVectors(words, draw(arrays(np.float32, shape, elements=FLOATS)))


@pytest.fixture
def vectors():
    matrix = np.random.default_rng(0).normal(size=(3, 4))
    return WordVectors(["ox", "麋鹿", "a\xa0b"], matrix, counts=[9, 5, 2**33], tokenizer="words")


def assert_same(found, expected):
    assert found.words == expected.words
    assert found.matrix.tobytes() == expected.matrix.tobytes()


@pytest.mark.parametrize("form", [{}, {"binary": True}, {"header": False}, None], ids=str)
@given(table=tables())
@example(table=WordVectors(["a"], [[7.038531e-26, -0.0, 1e-45, 3.4028235e38, -1.1754944e-38]]))
@example(table=WordVectors(["\ufeffa", "\ufeff"], [[1, 2], [3, 4]]))
@example(table=WordVectors(["\0\0"], [[1, 2]]))
def test_every_format_keeps_every_bit(tmp_path_factory, form, table):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    has_nul, has_mark = "\0" in "".join(table.words), table.words[0].startswith("\ufeff")
    if (has_nul and form is not None) or (has_mark and form == {"header": False}):
        with pytest.raises(FastlmError):
            table.save_word2vec(path, **form)
    else:
        table.save(path) if form is None else table.save_word2vec(path, **form)
        assert_same(WordVectors.load(path, **form or {}), table)


def test_random_bits_survive_text(tmp_path):
    bits = np.random.default_rng(0).integers(2**32, size=(2000, 100), dtype=np.uint32)
    matrix = np.where(np.isfinite(bits.view(np.float32)), bits.view(np.float32), 0)
    table = WordVectors([f"w{i}" for i in range(2000)], matrix)
    table.save_word2vec(tmp_path / "v")
    assert_same(WordVectors.load(tmp_path / "v"), table)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_goes_by_suffix(vectors, tmp_path, suffix, binary):
    path = tmp_path / f"v.{suffix}"
    vectors.save_word2vec(path, binary=binary)
    assert not path.read_bytes().startswith(b"3 4")
    assert_same(WordVectors.load(path), vectors)


def test_the_text_is_plain(tmp_path):
    WordVectors([7, 5], [[0.1, -2], [1e-8, 0]]).save_word2vec(tmp_path / "v")
    assert (tmp_path / "v").read_text() == "2 2\n7 0.1 -2\n5 1e-08 0\n"


def test_a_space_in_a_word_needs_a_stand_in(tmp_path):
    table = WordVectors(["red fox", "red-fox"], np.eye(2))
    for stand_in in (None, " ", "-", 1):
        with pytest.raises(FastlmError, match="`replace_spaces`"):
            table.save_word2vec(tmp_path / "v", replace_spaces=stand_in)
    assert not list(tmp_path.iterdir())
    table.save_word2vec(tmp_path / "v", replace_spaces="_")
    assert WordVectors.load(tmp_path / "v").words == ["red_fox", "red-fox"]


def test_a_full_disk_leaves_the_previous_file(vectors, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "v").write_text("before")
    monkeypatch.setattr(word2vec, "format_rows", fail)
    with pytest.raises(OSError, match="No space"):
        vectors.save_word2vec(tmp_path / "v")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize("mmap", [False, True])
def test_our_file_keeps_counts_and_the_tokeniser(vectors, tmp_path, mmap):
    vectors.save(tmp_path / "v")
    loaded = WordVectors.load(tmp_path / "v", mmap=mmap, limit=2)
    assert_same(loaded, vectors.subset(vectors.words[:2]))
    assert loaded.counts.tolist() == [9, 5] and loaded.tokenizer.name == "words"


def test_our_file_notices_damage(vectors, tmp_path):
    path = tmp_path / "v"
    vectors.save(path)
    data = path.read_bytes()
    path.write_bytes(data[:-1])
    with pytest.raises(FastlmError, match="cut short"):
        WordVectors.load(path, mmap=True)
    path.write_bytes(data.replace(vectors["ox"][:1].tobytes(), np.float32("nan").tobytes()))
    for options in ({}, {"mmap": True, "verify": True}):
        with pytest.raises(FastlmError, match="damaged"):
            WordVectors.load(path, **options)
    with pytest.raises(FastlmError, match="damaged"):
        WordVectors.load(path, mmap=True).most_similar("麋鹿")


def test_queries_never_copy_a_mapped_matrix(tmp_path):
    matrix = np.random.default_rng(0).random((10_000, 500), np.float32)
    WordVectors([f"w{i}" for i in range(len(matrix))], matrix).save(tmp_path / "v")
    tracemalloc.start()
    try:
        mapped = WordVectors.load(tmp_path / "v", mmap=True)
        mapped.most_similar("w1")
        mapped.analogy("w1", "w2", "w3", method="3cosmul")
        mapped.most_similar_batch(mapped.words[:20])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < matrix.nbytes / 2
