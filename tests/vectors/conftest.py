import numpy as np
import pytest

import fastlm
from fastlm.io.container import open_container, write_container


@pytest.fixture(scope="session")
def subword_vectors(sentences):
    model = fastlm.FastText(vector_size=16, epochs=2, min_n=2, max_n=3, workers=1)
    return model.fit(sentences).vectors


@pytest.fixture
def damaged(tmp_path):
    """Yield copies of a file with one tensor or fact spoilt, and checksums that do not tell."""

    def spoilt(array):
        random = np.random.default_rng(0)
        noise = np.frombuffer(random.bytes(array.nbytes), array.dtype).reshape(array.shape)
        return noise, array[:-1], array[::-1], array[..., :0], np.zeros_like(array)

    def copies(path):
        with open_container(path) as contents:
            pass
        targets = [
            (contents.arrays, name, spoilt(array)) for name, array in contents.arrays.items()
        ]
        for facts in (contents.facts, *(f for f in contents.facts.values() if isinstance(f, dict))):
            targets += [
                (facts, name, (-1, 2**31, "x")) for name in facts if "tokenizer" not in name
            ]
        for holder, name, values in targets:
            sound = holder[name]
            for holder[name] in values:
                write_container(tmp_path / "damaged", contents)
                yield tmp_path / "damaged"
            holder[name] = sound

    return copies
