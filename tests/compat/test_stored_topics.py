"""Stored files of the adapters of topic modelling keep opening."""

from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import compat

FILES = Path(__file__).parents[1] / "files/v2/compat"


def test_an_lda_model_with_its_dictionary():
    model = compat.LdaModel.load(FILES / "gensim_topics.fastlm")
    assert model.id2word.token2id == {"elk": 0, "ox": 1, "fig": 2, "yam": 3}
    assert model.id2word.dfs == dict.fromkeys(range(4), 10)
    assert model.sstats.tolist() == [[10, 20, 0, 0], [0, 0, 10, 30]]
    assert model.show_topic(1, 1) == [("yam", pytest.approx(30.5 / 42))]
    assert dict(model[model.id2word.doc2bow(["ox"] * 9)])[0] > 0.9
    with pytest.raises(fastlm.InputError, match="class that saved it"):
        fastlm.load(FILES / "gensim_topics.fastlm")


def test_an_index():
    index = compat.MatrixSimilarity.load(FILES / "gensim_topics_index.fastlm")
    assert np.allclose(index[[(1, 2)]], [0.8, 0])
