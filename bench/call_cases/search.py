"""BM25 search against bm25s's numba backend, which is given its queries already split."""

from collections.abc import Iterator

import bm25s

import fastlm
from call_cases import Case, Data

TOP = 10


def cases(data: Data) -> Iterator[Case]:
    ours = fastlm.InvertedIndex(tokenizer="whitespace", workers=1).fit(data.corpus)
    peer = bm25s.BM25(backend="numba")
    peer.index([text.split() for text in data.texts], show_progress=False)
    names = {"ours": ours, "peer": peer}
    options = f"k={TOP}, n_threads=1, show_progress=False"

    def case(name: str, size: str, queries: str, inputs: list) -> Case:
        calls = f"ours.{name}(x, {TOP})", f"peer.retrieve({queries}, {options})"
        return Case("InvertedIndex", name, size, "bm25s", *calls, names, inputs)

    short = [text.split() for text in data.short]
    yield case("search", "short", "[x]", short)
    yield case("search", "page", "[x]", [page.split() for page in data.pages])
    yield case("search_batch", "batch", "x", [short])
