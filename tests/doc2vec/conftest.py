import numpy as np
import pytest


@pytest.fixture(scope="session")
def documents():
    """Document i is on topic i % 4, whose words are like c17, and has some words of all topics."""
    random = np.random.default_rng(0)
    return [
        [f"{random.choice([topic, topic, 'x'])}{number}" for number in random.integers(60, size=60)]
        for topic in "abcd" * 50
    ]
