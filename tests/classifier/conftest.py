import numpy as np
import pytest

import fastlm

TOPICS = {"bear": "pölar", "elk": "антлер", "ox": "yoke", "yak": "牦牛", "wild boar": "tusk"}


@pytest.fixture(scope="session")
def examples():
    """Texts and their labels, sorted by label. A third of the words tell the topic."""
    random, texts, labels = np.random.default_rng(0), [], []
    for size, (label, stem) in zip((150, 100, 50, 50, 100), TOPICS.items(), strict=True):
        for _ in range(size):
            words = [f"{stem}{n}" for n in random.integers(12, size=3)]
            words += [f"the{n}" for n in random.integers(30, size=6)]
            texts.append(" ".join(random.permutation(words)))
            labels.append(label)
    return texts, labels


@pytest.fixture(scope="session")
def odd_texts():
    long = " ".join(f"yoke{n % 50}" for n in range(90))
    return [
        "",
        " ",
        "pölar1 pölar1\tnew, Ünseen!",
        "a 牦牛3牦牛 __label__ox",
        "x" * 40 + " tusk1",
        long,
    ]


@pytest.fixture(scope="session")
def classic(examples):
    """Train with fastText's method and all kinds of feature."""

    def fit(**settings):
        small = {"vector_size": 10, "buckets": 5000, "word_ngrams": 3, "min_n": 1, "max_n": 3}
        settings = small | {"epochs": 12, "learning_rate": 1.0, "workers": 1} | settings
        return fastlm.Classifier.classic(**settings).fit(*examples)

    return fit
