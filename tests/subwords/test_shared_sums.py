import numpy as np
import pytest

from fastlm import Corpus, FastText
from fastlm.models.word2vec import bags
from fastlm.models.word2vec.job import Word2VecJob

CROWDED = {"min_n": 1}  # so that the bags of a few short words have several rows


def job_of(model, sentences, **options):
    corpus = Corpus(sentences)
    state = model._new_state(corpus)
    return Word2VecJob(state, corpus, **options), state.weights


def test_frequent_words_are_synchronised_less_and_less_and_rare_ones_have_no_shared_sum(new):
    counts = {"walking": 5000, "jumping": 200, "climbing": 20, "sprinting": 6}
    job, _ = job_of(new(**CROWDED, epochs=5), [[word] * n for word, n in counts.items()])
    probabilities = job.task.bags.shared_sums.sync_probabilities
    assert len(probabilities) == 3 and (np.diff(probabilities) > 0).all()
    spans = (0, 0.2), (0.2, 0.4), (0.8, 1)
    early, later, last = (next(job.chunks(np.random.default_rng(0), s)).sync_factor for s in spans)
    assert early > later > last
    assert probabilities[0] * last < job.task.bags.shared_sums.min_probability > 1 / 9


def test_no_sum_is_shared_where_it_would_not_pay_or_would_escape_a_lock(new, inflected):
    job, weights = job_of(new(**CROWDED), inflected)
    assert job.task.bags.shared_sums is not None
    locks = np.full(len(weights.inputs), 0.5, np.float32)
    for model, options in (
        (new(max_n=0), {}),
        (new(**CROWDED), {"in_rounds": True}),
        (new(**CROWDED), {"locks": locks}),
    ):
        assert job_of(model, inflected, **options)[0].task.bags.shared_sums is None


def test_sums_start_as_the_words_vectors_and_end_in_their_bags(new, inflected):
    job, weights = job_of(new(**CROWDED, learning_rate=1e-6), inflected)  # too low for damping
    offsets, rows, _ = job.task.bags.bags
    sums, expected = job.task.bags.shared_sums.sums, weights.inputs.copy()
    with job.caching():
        np.testing.assert_allclose(sums[:, :12], weights.word_rows()[: len(sums)], atol=1e-6)
        for word in (0, 1, len(sums) - 1):
            sums[word] += 1
            expected[rows[offsets[word] : offsets[word + 1]]] += 1
    np.testing.assert_allclose(weights.inputs, expected, atol=0.01)


@pytest.mark.parametrize("objective", ["negative", "both"])
def test_it_learns_as_much_when_all_words_have_shared_sums_and_a_common_stem(
    objective, monkeypatch
):
    random = np.random.default_rng(0)
    words = random.integers(40, size=(1500, 20)) * 8 + random.integers(8, size=(1500, 1))
    corpus = Corpus([[f"product_{word}" for word in line] for line in words])
    model = FastText(objective=objective, vector_size=16, epochs=4, workers=1)
    loss = model.fit(corpus).history[-1].loss
    monkeypatch.setattr(bags, "MIN_SHARED_INTERVAL", np.inf)
    assert loss < 1.03 * model.fit(corpus).history[-1].loss
