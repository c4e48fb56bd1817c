import numpy as np
import pytest

from fastlm import FastlmError, WordVectors

KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors
datapath = pytest.importorskip("gensim.test.utils").datapath


def assert_same(ours, theirs):
    assert ours.words == theirs.index_to_key
    assert np.array_equal(ours.matrix, theirs.vectors)


@pytest.mark.parametrize(("binary", "header"), [(False, True), (True, True), (False, False)])
def test_each_reads_what_the_other_writes(tmp_path, binary, header):
    path = str(tmp_path / "v")
    ours = WordVectors(["ox", "麋鹿", "a\xa0b"], np.random.default_rng(0).normal(size=(3, 7)))
    ours.save_word2vec(path, binary=binary, header=header)
    theirs = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=not header)
    assert_same(ours, theirs)
    theirs.save_word2vec_format(path, binary=binary, write_header=header)
    assert_same(WordVectors.load(path), theirs)


@pytest.mark.parametrize(
    "name",
    [
        "EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt",
        "crime-and-punishment.vec",
        "euclidean_vectors.bin",
        "high_precision.kv.bin",
        "high_precision.kv.txt",
        "lee_fasttext.vec",
        "poincare_vectors.bin",
        "test_glove.txt",
        "toy-model.vec",
        "word2vec_pre_kv_c",
    ],
)
def test_published_files(name):
    form = {"binary": name.endswith(".bin"), "no_header": "glove" in name}
    theirs = KeyedVectors.load_word2vec_format(datapath(name), **form)
    assert_same(WordVectors.load(datapath(name)), theirs)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lda_3_0_1_model", "pickle"),
        ("ft_kv_3.6.0.model.gz", "pickle"),
        ("lee.cor", "line|no word vectors"),
        ("testcorpus.mm", "line"),
    ],
)
def test_other_files_are_refused(name, message):
    with pytest.raises(FastlmError, match=message):
        WordVectors.load(datapath(name))
