import struct
import warnings

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, InputError, Vocabulary, WordVectors
from fastlm.formats.fasttext import (
    CENTROIDS,
    FastTextFile,
    Header,
    QuantisedMatrix,
    read_fasttext,
    write_fasttext,
)
from fastlm.io.files import open_bytes

HEADER = Header(3, 5, 5, 1, 5, 1, "ns", "skipgram", 4, 2, 3, 100, 1e-4)
WORDS, LABELS = Vocabulary.of(["ox", "élan"], [7, 5]), Vocabulary.of(["__label__a"], [3])


def dense():
    rows = np.arange(24, dtype=np.float32).reshape(8, 3)
    return FastTextFile(HEADER, WORDS, WORDS.take([]), 12, None, rows[:6], rows[6:])


def quantised():
    random = np.random.default_rng(0)

    def matrix(rows, columns, norms=None):
        codes = random.integers(CENTROIDS, size=(rows, -(-columns // 2)), dtype=np.uint8)
        return QuantisedMatrix(codes, random.random((CENTROIDS, columns), np.float32), 2, norms)

    header, pruned = HEADER._replace(model="supervised"), np.array([[3, 0], [1, 1]], np.int32)
    return FastTextFile(header, WORDS, LABELS, 12, pruned, matrix(4, 3, matrix(4, 1)), matrix(1, 3))


@pytest.fixture(params=[dense, quantised])
def path(request, tmp_path):
    write_fasttext(tmp_path / "model.bin", request.param())
    return tmp_path / "model.bin"


@pytest.mark.parametrize("make", [dense, quantised])
def test_what_is_written_is_read(make, tmp_path):
    write_fasttext(path := tmp_path / "model.bin", model := make())
    with open_bytes(path) as file:
        again = read_fasttext(file, path)
    assert (again.header, again.tokens, again.words.words) == (model.header, 12, WORDS.words)
    assert (again.inputs[:] == model.inputs[:]).all() and (
        again.outputs[:] == model.outputs[:]
    ).all()
    np.testing.assert_array_equal(again.pruned, model.pruned)


def test_a_file_of_any_other_length_is_refused(path):
    whole = path.read_bytes()
    for data in (
        whole + b"\0",
        *(whole[:size] for size in range(4, len(whole), len(whole) // 150)),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"cut short or damaged: wrong .* at byte \d"):
            WordVectors.load(path)


def test_a_header_that_promises_a_terabyte_is_refused_with_both_sizes(tmp_path):
    write_fasttext(path := tmp_path / "model.bin", dense())
    data = path.read_bytes().replace(struct.pack("<2q", 6, 3), struct.pack("<2q", 6, 2**31 - 1))
    path.write_bytes(data[:8] + struct.pack("<i", 2**31 - 1) + data[12:])
    with pytest.raises(InputError, match=rf"at byte 51,539,607,\d+ of {len(data)}\."):
        fastlm.load(path)


def test_a_newer_version_is_named(path):
    path.write_bytes((data := path.read_bytes())[:4] + struct.pack("<i", 13) + data[8:])
    with pytest.raises(InputError, match="version 13"):
        WordVectors.load(path)


def test_a_word_with_a_nul_is_not_written(tmp_path):
    with pytest.raises(InputError, match="NUL"):
        write_fasttext(tmp_path / "f", dense()._replace(words=Vocabulary.of(["ox", "a\0b"])))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("way", ["read", "mapped", "model"])
def test_a_fuzzed_file_gives_finite_vectors_or_an_error(path, way):
    whole, random, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for trial in range(400):
        data, positions = whole.copy(), random.integers(4, min(len(whole), 260), 1 + trial % 3)
        data[positions] = random.choice(
            [0, 1, 2, 127, 128, 255, random.integers(256)], len(positions)
        )
        data.tofile(fuzzed := path.with_name(f"{trial}.bin"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fastlm.FastlmWarning)
            try:
                if way == "model":
                    vectors = getattr(fastlm.load(fuzzed), "vectors", None) or WordVectors.load(
                        path
                    )
                else:
                    vectors = WordVectors.load(fuzzed, mmap=way == "mapped")
                assert np.isfinite(vectors[[*vectors.words, "oxen"]]).all()
            except FastlmError:
                refused += 1
    assert refused > 100
