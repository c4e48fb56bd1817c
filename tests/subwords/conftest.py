import numpy as np
import pytest

import fastlm

STEMS = {
    "motion": ["walk", "jump", "climb", "march", "sprint"],
    "kitchen": ["cook", "boil", "roast", "grill", "toast"],
    "other scripts": ["größ", "слов", "中文字", "λόγ", "🙂ä🙂"],
}


@pytest.fixture(scope="session")
def inflected():
    """Sentences on one topic each. Every stem has four endings, and none has "ers"."""
    random = np.random.default_rng(0)
    topics = [[s + e for s in stems for e in ("", "s", "ed", "ing")] for stems in STEMS.values()]
    return [random.choice(topics[topic], 10).tolist() for topic in random.integers(3, size=900)]


@pytest.fixture(scope="session")
def new():
    shape = {"vector_size": 12, "sample": 0, "workers": 1, "buckets": 50_000, "epochs": 3}
    return lambda **settings: fastlm.FastText(**shape | settings)


@pytest.fixture(scope="session")
def model(new, inflected):
    return new().fit(inflected)
