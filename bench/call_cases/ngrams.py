"""A 5-gram model, natively and through the kenlm adapter, beside kenlm's probing model."""

import heapq
import warnings
from collections.abc import Iterator
from math import log2  # noqa: F401 (an expression calls it)
from typing import Any

import kenlm

import fastlm
from call_cases import Case, Data
from fastlm.compat import kenlm as adapter

ORDER = 5
# Each native call, and the quickest way to the same result with kenlm.
NATIVE_ONE = {
    "score_sentences": ("{}.score_sentences([x])", "peer.score(x)"),
    "perplexity": ("{}.perplexity([x])", "peer.perplexity(x)"),
    "cross_entropy": ("{}.cross_entropy([x])", "log2(peer.perplexity(x))"),
    "evaluate": ("{}.evaluate([x])", "evaluate(peer, [x])"),
}
NATIVE_BATCH = {
    "score_sentences": ("{}.score_sentences(x)", "list(map(peer.score, x))"),
    "perplexity": ("{}.perplexity(x)", "perplexity(peer, x)"),
    "evaluate": ("{}.evaluate(x)", "evaluate(peer, x)"),
}
ADAPTER_TEXT = {
    "score": "{}.score(x)",
    "score, no boundaries": "{}.score(x, bos=False, eos=False)",
    "perplexity": "{}.perplexity(x)",
    "full_scores": "list({}.full_scores(x))",
}


def perplexity(model: Any, texts: list[str]) -> float:
    predictions = sum(text.count(" ") + 2 for text in texts)
    return 10 ** (-sum(map(model.score, texts)) / predictions)


def evaluate(model: Any, texts: list[str]) -> tuple[float, float, int]:
    """Return what `NGram.evaluate` is made of: the sums for all and for unknown words."""
    scores = [score for text in texts for score in model.full_scores(text)]
    unknown = [log_prob for log_prob, _, is_unknown in scores if is_unknown]
    return sum(score[0] for score in scores), sum(unknown), len(unknown)


def state_after(module: Any, model: Any, words: list[str]) -> Any:
    state = module.State()
    model.NullContextWrite(state)
    for word in words:
        before, state = state, module.State()
        model.BaseScore(before, word, state)
    return state


def probability(model: Any, word: str, context: str) -> float:
    return 10 ** list(model.full_scores(f"{context} {word}", False, False))[-1][0]


def next_words(model: Any, words: list[str], context: str) -> list[str]:
    state, after = state_after(kenlm, model, context.split()), kenlm.State()
    return heapq.nlargest(10, words, lambda word: model.BaseScore(state, word, after))


def cases(data: Data) -> Iterator[Case]:
    arpa, saved = data.scratch / "ngram.arpa", data.scratch / "ngram.fastlm"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fastlm.FastlmWarning)  # a tiny text has no discounts
        fitted = fastlm.NGram(order=ORDER, workers=1).fit(data.corpus)
    fitted.save_arpa(arpa)
    fitted.save(saved)
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    names = globals() | {
        "fitted": fitted,
        "mapped": fastlm.NGram.load(saved, mmap=True),
        "ours": adapter.Model(arpa),
        "peer": kenlm.Model(str(arpa), config),
        "words": fitted.vocabulary.words,
    }
    yield from native_cases(data, names)
    yield from adapter_cases(data, names)


def ngrams_of(data: Data) -> list[list[str]]:
    return [text.split()[:ORDER] for text in data.short]


def native_cases(data: Data, names: dict[str, Any]) -> Iterator[Case]:
    def case(name: str, size: str, ours: str, peer: str, inputs: list[Any]) -> Case:
        return Case("NGram", name, size, "kenlm", ours, peer, names, inputs)

    sizes = [
        ("short", NATIVE_ONE, data.short),
        ("page", NATIVE_ONE, data.pages),
        ("batch", NATIVE_BATCH, [data.short]),
    ]
    for size, calls, inputs in sizes:
        for name, (ours, peer) in calls.items():
            yield case(name, size, ours.format("fitted"), peer, inputs)
        ours, peer = calls["score_sentences"]
        yield case("score_sentences, mapped", size, ours.format("mapped"), peer, inputs)
    pairs = [(ngram[-1], " ".join(ngram[:-1])) for ngram in ngrams_of(data)]
    yield case("probability", "short", "fitted.probability(*x)", "probability(peer, *x)", pairs)
    contexts = [context for _, context in pairs]
    yield case(
        "next_words", "short", "fitted.next_words(x)", "next_words(peer, words, x)", contexts
    )


def adapter_cases(data: Data, names: dict[str, Any]) -> Iterator[Case]:
    def case(name: str, size: str, call: str, inputs: list[Any], is_bare: bool = False) -> Case:
        ours, peer = call.format("ours", 0), call.format("peer", 1)
        return Case("kenlm adapter", name, size, "kenlm", ours, peer, names, inputs, is_bare)

    for size, inputs in (("short", data.short), ("page", data.pages)):
        for name, call in ADAPTER_TEXT.items():
            yield case(name, size, call, inputs)
    yield case("score", "batch", "list(map({}.score, x))", [data.short])
    sides = (adapter, names["ours"]), (kenlm, names["peer"])
    names |= {"State0": adapter.State, "State1": kenlm.State}
    names |= {"after0": adapter.State(), "after1": kenlm.State()}
    steps = [
        (*(state_after(*side, ngram[:-1]) for side in sides), ngram[-1])
        for ngram in ngrams_of(data)
    ]
    words = [word for *_, word in steps]
    yield case("BaseScore", "short", "{0}.BaseScore(x[{1}], x[2], after{1})", steps, True)
    yield case("BaseFullScore", "short", "{0}.BaseFullScore(x[{1}], x[2], after{1})", steps, True)
    yield case("in", "short", "x in {}", words, True)
    yield case("State", "short", "State{1}()", words, True)
    yield case("hash of a State", "short", "hash(x[{1}])", steps, True)
    yield case("BeginSentenceWrite", "short", "{0}.BeginSentenceWrite(after{1})", words, True)
