import os
import pickle
import struct

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from twins.glove import count_pairs

import fastlm
from fastlm import Cooccurrence, Corpus, FastlmError
from fastlm.models.counts.cooccurrence import BandSums


@given(
    st.lists(st.lists(st.integers(0, 40), max_size=90), min_size=1, max_size=12),
    st.sampled_from([1, 2, 10, 25]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 5),
)
def test_counts_equal_a_brute_force_count(sentences, window, harmonic, symmetric, workers):
    assume(sum(map(len, sentences)) > len({word for s in sentences for word in s}))
    settings = {"window": window, "symmetric": symmetric, "min_count": 2}
    settings["weighting"] = "harmonic" if harmonic else "plain"
    whole = Cooccurrence(**settings, workers=1).fit(sentences)
    spilled = Cooccurrence(**settings, workers=workers, memory=1024).fit(sentences)
    expected = count_pairs(sentences, whole.vocabulary.words, window, harmonic, symmetric)
    np.testing.assert_allclose(whole.to_sparse().toarray(), expected, rtol=1e-7)
    assert whole.cell_count == np.count_nonzero(expected)
    assert spilled.fingerprint == whole.fingerprint


def test_unknown_words_go_before_distances_are_taken():
    counts = Cooccurrence(min_count=2, symmetric=False).fit(["ox rare elk yak", "ox", "elk", "yak"])
    assert counts.vocabulary.words == ["ox", "elk", "yak"]
    assert counts.to_sparse().toarray().tolist() == [[0, 1, 0.5], [0, 0, 1], [0, 0, 0]]


def test_a_sum_past_what_float32_can_add_to_is_exact():
    counts = Cooccurrence(window=3, symmetric=False).fit(np.zeros((1, 6_000_000), int))
    assert counts.to_sparse()[0, 0] == pytest.approx(
        5_999_999 + 5_999_998 / 2 + 5_999_997 / 3, 1e-15
    )


def test_spilled_counts_are_saved_and_pickled_whole(sentences, tmp_path):
    counts = Cooccurrence(memory="2kB", window=3, temp_dir=tmp_path).fit(sentences[:200])
    assert counts._cells.storage.spilled and (os.name == "nt" or not list(tmp_path.iterdir()))
    counts.save(tmp_path / "counts")
    for back in (fastlm.load(tmp_path / "counts"), pickle.loads(pickle.dumps(counts))):
        assert back.window == 3 and back.vocabulary.words == counts.vocabulary.words
        assert (back.to_sparse() != counts.to_sparse()).nnz == 0


def test_counts_without_a_pair_are_saved(tmp_path):
    Cooccurrence(min_count=1).fit(["ox", "elk"]).save(tmp_path / "counts")
    assert fastlm.load(tmp_path / "counts").to_sparse().toarray().tolist() == [[0, 0], [0, 0]]


def test_a_sparse_matrix_comes_back_with_repeated_entries_summed():
    matrix = coo_matrix(([1, 2, 1e12], ([0, 0, 1], [1, 1, 1])), (2, 2))
    counts = Cooccurrence.from_sparse(matrix, ["ox", "elk"])
    assert counts.to_sparse().toarray().tolist() == [[0, 3], [0, 1e12]] and counts.cell_count == 2


@pytest.mark.parametrize("count", [0, -1, np.nan, np.inf])
def test_counts_that_are_not_positive_are_refused(count):
    with pytest.raises(FastlmError, match="'ox' with 'elk'"):
        Cooccurrence.from_sparse(coo_matrix(([count], ([0], [1])), (2, 2)), ["ox", "elk"])


def test_a_matrix_must_fit_its_words():
    with pytest.raises(FastlmError, match="shape"):
        Cooccurrence.from_sparse(coo_matrix((2, 2)), ["ox"])


def test_stanfords_files_are_written_as_its_programs_read_them(tmp_path):
    counts = Cooccurrence(min_count=1, symmetric=False).fit(["ox elk ox"])
    counts.save_stanford(tmp_path / "vocab", tmp_path / "cells")
    assert (tmp_path / "vocab").read_text() == "ox 2\nelk 1\n"
    records = sorted(struct.iter_unpack("<iid", (tmp_path / "cells").read_bytes()))
    assert records == [(1, 1, 0.5), (1, 2, 1.0), (2, 1, 1.0)]


@pytest.mark.parametrize("memory", ["1GB", 1024])
def test_stanfords_files_round_trip(sentences, tmp_path, memory):
    counts, paths = Cooccurrence().fit(sentences), (tmp_path / "vocab", tmp_path / "cells.gz")
    counts.save_stanford(*paths)
    paths[0].write_bytes(b"\xef\xbb\xbf" + paths[0].read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    back = Cooccurrence.load_stanford(*paths, memory=memory)
    assert back.vocabulary.words == counts.vocabulary.words
    assert (back.vocabulary.counts == counts.vocabulary.counts).all()
    assert (back.to_sparse() != counts.to_sparse()).nnz == 0


@pytest.mark.parametrize(
    ("vocabulary", "cells", "message"),
    [
        ("ox 2\nelk\n", b"", "line 2"),
        ("ox 2\nox 1\n", b"", "twice"),
        ("ox 2\n", struct.pack("<iid", 1, 1, 1.0)[:-1], "cut short"),
        ("ox 2\n", struct.pack("<iidiid", 1, 1, 1.0, 1, 2, 1.0), "record 2"),
        ("ox 2\n", struct.pack("<iid", 0, 1, 1.0), "record 1"),
        ("ox 2\n", struct.pack("<iid", 1, 1, -1.0), "positive"),
    ],
)
def test_bad_stanford_files_are_refused(tmp_path, vocabulary, cells, message):
    (tmp_path / "vocab").write_text(vocabulary)
    (tmp_path / "cells").write_bytes(cells)
    with pytest.raises(FastlmError, match=message):
        Cooccurrence.load_stanford(tmp_path / "vocab", tmp_path / "cells")


def test_a_count_past_the_limit_is_refused_and_does_not_wrap_around():
    corpus = Corpus(["ox elk"])
    sums = BandSums(Cooccurrence(), corpus, corpus.vocabulary, None)
    part = np.array([[0, 2**62 - 1]], np.int64).view(np.uint8)
    assert sums.merge([part] * 2, 0).view(np.int64).tolist() == [[0, 2**63 - 2]]
    with pytest.raises(FastlmError, match=r"limit of 4e\+10: lower `window`"):
        sums.merge([part] * 5, 0)
