"""TextEncoder against scikit-learn's TF-IDF and SVD of the same size, the usual cheap embedding.

bench/encoder.py times it against a transformer, which has to be downloaded.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import fastlm
from call_cases import Case, Data


def cases(data: Data) -> Iterator[Case]:
    ours = fastlm.TextEncoder(epochs=0, workers=1).fit(data.corpus)  # training changes no time
    tfidf = TfidfVectorizer(sublinear_tf=True, dtype=np.float32).fit(data.texts)
    # Nor do the values of the SVD's factor.
    rows = np.random.default_rng(0).random((len(tfidf.vocabulary_), ours.vector_size), np.float32)
    names = {"ours": ours, "tfidf": tfidf, "rows": rows, "normalize": normalize}

    def case(name: str, size: str, argument: str, texts: str, inputs: list) -> Case:
        calls = f"ours.{name}({argument})", f"normalize(tfidf.transform({texts}) @ rows)"
        return Case("TextEncoder", name, size, "scikit-learn", *calls, names, inputs)

    for size, inputs in (("short", data.short), ("page", data.pages)):
        yield case("infer", size, "x", "[x]", inputs)
        yield case("transform", size, "[x]", "[x]", inputs)
    yield case("transform", "batch", "x", "x", [data.short + data.pages])
