"""Vectors of a made-up language must stay as good as they are: the floors are just below that."""

import numpy as np
import pytest

from fastlm import Corpus, GloVe, Word2Vec

STEMS, FORMS, TOPICS = 30, 4, 6


@pytest.fixture(scope="module")
def corpus():
    """About 400 kB. A word is a stem in a form, and cues to both stand near it, amid noise."""
    random, size = np.random.default_rng(0), 12_000
    stems, forms = random.integers(STEMS, size=size), random.integers(FORMS, size=size)

    def cues(name, traits, choices):  # some stray, since GloVe learns nothing from unseen pairs
        strays = random.random(size) < 0.4
        return [f"{name}{n}" for n in np.where(strays, random.integers(choices, size=size), traits)]

    words = [f"w{stem}.{form}" for stem, form in zip(stems, forms, strict=True)]
    noise = [[f"n{n}" for n in random.zipf(1.5, size) % 200] for _ in range(2)]
    left, right = (
        [cues("s", stems, STEMS), cues("t", stems % TOPICS, TOPICS), cues("f", forms, FORMS)]
        for _ in range(2)
    )
    columns = [noise[0], *left, words, *right, noise[1]]
    return Corpus(map(list, zip(*columns, strict=True)))


def agreement(vectors):
    """Correlate the cosines of the words with how much they share: topic, stem and form."""
    stems, forms = np.divmod(np.arange(STEMS * FORMS), FORMS)
    rows = vectors[[f"w{stem}.{form}" for stem, form in zip(stems, forms, strict=True)]]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    shared = sum(np.equal.outer(trait, trait) for trait in (stems % TOPICS, stems, forms))
    pairs = np.triu_indices(len(rows), 1)
    return np.corrcoef((rows @ rows.T)[pairs], shared[pairs])[0, 1]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("make", "settings", "floor"),
    [
        (Word2Vec, {}, 0.71),
        (Word2Vec, {"architecture": "cbow"}, 0.83),
        (Word2Vec.classic, {"architecture": "skipgram"}, 0.68),
        (Word2Vec.classic, {}, 0.62),
        (Word2Vec, {"objective": "hierarchical"}, 0.69),
        (Word2Vec, {"architecture": "cbow", "objective": "hierarchical"}, 0.57),
        (GloVe, {"epochs": 25}, 0.55),
    ],
)
def test_the_planted_structure_is_learnt(corpus, make, settings, floor, workers):
    assert agreement(make(vector_size=32, workers=workers, **settings).fit(corpus).vectors) >= floor
