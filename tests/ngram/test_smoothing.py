import math
from collections import Counter, defaultdict

import numpy as np
import pytest

from fastlm import FastlmWarning, NGram

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")


class SlowKneserNey:
    """The definition, with dictionaries."""

    def __init__(self, sentences, order):
        self.size = len({word for sentence in sentences for word in sentence}) + 2
        seen = Counter(
            marked[start : start + n]
            for marked in (("<s>", *sentence, "</s>") for sentence in sentences)
            for n in range(1, order + 1)
            for start in range(len(marked) - n + 1)
        )
        del seen[("<s>",)]
        before = Counter(gram[1:] for gram in seen)
        a = {g: c if len(g) == order or g[0] == "<s>" else before[g] for g, c in seen.items()}
        self.after = defaultdict(dict)
        for gram, count in a.items():
            self.after[gram[:-1]][gram[-1]] = count
        self.discounts = []
        for length in range(1, order + 1):
            n = Counter(count for gram, count in a.items() if len(gram) == length)
            y = n[1] / (n[1] + 2 * n[2])
            found = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            self.discounts.append(found if min(found) > 0 else [0.5, 1, 1.5])

    def probability(self, word, context):
        lower = self.probability(word, context[1:]) if context else 1 / self.size
        if not (after := self.after.get(context)):
            return lower
        discount = [0, *self.discounts[len(context)]]
        freed = sum(discount[min(count, 3)] for count in after.values())
        count = after.get(word, 0)
        return (count - discount[min(count, 3)] + freed * lower) / sum(after.values())


@pytest.mark.parametrize("order", range(1, 7))
def test_kneser_ney_equals_its_definition(prose, order):
    train, test = prose[:460], [*prose[440:], ["new", "w1", "new"]]
    model, twin = NGram(order=order).fit(train), SlowKneserNey(train, order)
    np.testing.assert_allclose(model.discounts, twin.discounts, rtol=1e-12)
    expected = [
        sum(
            math.log10(twin.probability(marked[i], marked[max(0, i - order + 1) : i]))
            for i in range(1, len(marked))
        )
        for marked in (("<s>", *sentence, "</s>") for sentence in test)
    ]
    np.testing.assert_allclose(model.score_sentences(test), expected, rtol=1e-12)
    predictions = sum(map(len, test)) + len(test)
    assert model.perplexity(test) == pytest.approx(10 ** (-sum(expected) / predictions))
    assert 2 ** model.cross_entropy(test) == pytest.approx(model.perplexity(test))


@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k", "mle"])
@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_every_context_sums_to_one(prose, smoothing, order):
    model = NGram(order=order, smoothing=smoothing, min_count=2).fit(prose[:25])
    contexts = {
        marked[start : start + n]
        for marked in (("<s>", *sentence, "new") for sentence in prose[:30])
        for n in range(order)
        for start in range(len(marked))
    }
    for number, context in enumerate(sorted(contexts)):
        words = model.next_words(context, topn=None)
        assert sum(p for _, p in words) == pytest.approx(1, abs=1e-12)
        word, p = words[number % len(words)]
        assert model.probability(word, context) == pytest.approx(p)


def test_add_k_and_maximum_likelihood_by_hand():
    text = ["a b", "a b", "a c"]  # V is a, b, c, </s> and <unk>
    smoothed = NGram(order=2, smoothing="add-k", k=0.5).fit(text)
    assert smoothed.probability("b", "a") == pytest.approx(2.5 / 5.5)
    assert smoothed.probability("a", "a") == pytest.approx(0.5 / 5.5)
    assert smoothed.probability("a", "new") == pytest.approx(1 / 5)
    assert smoothed.probability("a") == pytest.approx(3.5 / 11.5)
    assert NGram(smoothing="add-k").fit(text).probability("b", "<s> a") == pytest.approx(3 / 8)
    assert NGram(smoothing="add-k").fit(text).probability("b", "c a") == pytest.approx(1 / 5)
    plain = NGram(order=2, smoothing="mle").fit(text)
    assert plain.perplexity(["a b"]) == pytest.approx((2 / 3) ** (-1 / 3))
    assert plain.perplexity(["b a"]) == plain.perplexity(["a new"]) == math.inf
    assert math.isfinite(smoothed.perplexity(["b a new"]))


def test_discounts_that_cannot_be_estimated_fall_back_with_a_warning():
    with pytest.warns(FastlmWarning, match="order 1, 2: using 0.5, 1 and 1.5"):
        model = NGram(order=2).fit(["a"])
    assert model.discounts == [(0.5, 1, 1.5)] * 2
    assert model.probability("a", "<s>") == pytest.approx(0.5 + 0.5 * (0.25 + 0.5 / 3))


def test_a_negative_discount_falls_back():
    with pytest.warns(FastlmWarning, match="order 1:"):
        model = NGram(order=1).fit(["a b b" + " c d e f g h" * 3])
    assert model.discounts == [(0.5, 1, 1.5)]
