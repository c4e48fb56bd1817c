import numpy as np
import pytest


@pytest.fixture(scope="session")
def prose():
    """Sentences of Zipfian phrases, so that rare and repeated n-grams occur at every order."""
    random = np.random.default_rng(3)
    phrases = [
        [f"w{rank % 400}" for rank in random.zipf(1.3, random.integers(1, 6))] for _ in range(900)
    ]
    return [
        [word for rank in random.zipf(1.2, random.integers(1, 4)) for word in phrases[rank % 900]]
        for _ in range(500)
    ]
