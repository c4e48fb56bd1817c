import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import encoder as twin

from fastlm._base.arrays import aligned_zeros, offsets_of
from fastlm._native.encoder.records import ContrastiveTask, Passages
from fastlm._native.encoder.spelling import Speller
from fastlm._native.isa import kernels
from fastlm._native.text import strings
from fastlm.models.encoder.job import SAMPLING

WORDS = 60


@pytest.mark.parametrize("size", [1, 7, 16, 100, 384])
def test_texts_are_encoded_as_by_the_twin(isa, size):
    random = np.random.default_rng(size)
    rows = random.normal(size=(WORDS, size)).astype(np.float32)
    idf = random.uniform(0.1, 5, WORDS).astype(np.float32)
    texts = [[], [-1, -3], [5], *(random.integers(-2, WORDS, n) for n in (3, 40, 900))]
    ids = np.concatenate(texts).astype(np.int32)
    found = np.full((len(texts), size), np.nan, np.float32)
    kernels().BagEncoder(rows, idf).encode(ids, offsets_of(list(map(len, texts))), found)
    expected = twin.unit(np.array([twin.tfidf(text, idf) for text in texts]) @ rows)[0]
    np.testing.assert_allclose(found, expected, atol=2e-6)


@pytest.mark.parametrize(("size", "batch"), [(5, 2), (16, 17), (100, 37), (384, 21)])
def test_steps_are_those_of_the_twin(isa, size, batch):
    random = np.random.default_rng(size)
    lengths = np.column_stack([random.integers(4, 70, 40), random.integers(0, 3, 40) * 3])
    lengths[:4] = 1, 2  # an answer of one word, which is often dropped from its own positive
    offsets = offsets_of(lengths)
    bounds = np.column_stack([offsets[:-1], offsets[1:]]).reshape(-1, 4)
    passages = Passages(random.integers(WORDS - 1, size=offsets[-1], dtype=np.int32), bounds)
    rows = aligned_zeros(WORDS, size)
    rows[:, :size] = random.normal(0, 0.1, (WORDS, size))
    idf = random.uniform(0.1, 5, WORDS).astype(np.float32)
    sums = np.full(WORDS, 1e-4, np.float32)
    task = ContrastiveTask(passages, SAMPLING, rows, idf, sums, batch, 0.2, 0.03)
    worker = kernels().ContrastiveWorker(task)
    for key, count in enumerate([batch, batch - 1, batch]):
        chosen = random.permutation(len(bounds))[:count]
        loss, new_rows, new_sums = twin.step(task, chosen, key)
        assert worker.step(chosen, key) == pytest.approx(loss, rel=1e-4, abs=1e-5)
        np.testing.assert_allclose(rows, new_rows, atol=1e-5)
        np.testing.assert_allclose(sums, new_sums, rtol=1e-3)
    assert not rows[:, size:].any()


def typos_of(word, letters):
    cuts = [(word[:i], word[i:]) for i in range(len(word) + 1)]
    typos = {head + tail[1:] for head, tail in cuts}
    typos |= {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    return typos | {a + c + b[skip:] for a, b in cuts for c in letters for skip in (0, 1)}


@given(st.lists(st.text("aéж", min_size=3, max_size=7), min_size=1, max_size=40, unique=True))
def test_the_correction_is_the_first_word_that_is_one_typo_away(words):
    speller = Speller(
        *strings.pack(words[1::2]), np.arange(-1, len(words[1::2]) - 1, dtype=np.int32)
    )
    for word in words[::2]:
        near = typos_of(word, "aéж") if len(word) >= 5 else ()
        expected = [id for id, known in enumerate(words[3::2]) if known in near]
        assert speller.correct(*strings.pack([word]))[0] == [min(expected, default=-1)]
