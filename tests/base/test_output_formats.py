"""A file has the format that its name says, or is refused."""

import gzip

import numpy as np
import pytest

import fastlm
from fastlm import SettingError, WordVectors

pytestmark = pytest.mark.usefixtures("_in_empty_folder")

VECTORS = WordVectors(["ox"], [[0.5, 2]])
TEXTS = ["the ox and the elk"] * 9


@pytest.fixture
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_suffix_chooses_between_text_and_binary(tmp_path):
    for name in ("v.BIN", "v.bin.gz", "v.vec", "v.mine"):
        VECTORS.save_word2vec(name)
    binary = (tmp_path / "v.BIN").read_bytes()
    assert np.float32([0.5, 2]).tobytes() in binary
    assert gzip.decompress((tmp_path / "v.bin.gz").read_bytes()) == binary
    assert (tmp_path / "v.vec").read_text() == (tmp_path / "v.mine").read_text()
    assert (tmp_path / "v.vec").read_text().split()[:4] == ["1", "2", "ox", "0.5"]


@pytest.mark.parametrize(
    "write",
    [
        lambda: VECTORS.save_word2vec("v.npy"),
        lambda: VECTORS.save_word2vec("v.csv.gz"),
        lambda: VECTORS.save_word2vec("v.fastlm"),
        lambda: VECTORS.save_word2vec("v.txt.zip"),
        lambda: VECTORS.save_word2vec("v.txt", binary=True),
        lambda: VECTORS.save_word2vec("v.bin", binary=False),
        lambda: fastlm.Cooccurrence().fit(TEXTS).save_stanford("words.txt", "cells.txt"),
        lambda: fastlm.Word2Vec().fit(TEXTS, checkpoint="run.json"),
    ],
)
def test_the_name_of_another_format_is_refused(write, tmp_path):
    with pytest.raises(SettingError, match="end it in"):
        write()
    assert not list(tmp_path.iterdir())
