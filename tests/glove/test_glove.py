import pickle

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from twins import glove as twin

from fastlm import Cooccurrence, FastlmError, GloVe
from fastlm.models.counts.tiling import as_cells
from fastlm.models.glove.job import GloveJob
from fastlm.training.frozen_rows import FrozenRows


def random_counts(low, high, words=20):
    random = np.random.default_rng(0)
    matrix = np.exp(random.uniform(np.log(low), np.log(high), (words, words)))
    return Cooccurrence.from_sparse(csr_matrix(matrix), list(range(words)))


def test_the_twins_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    parts = {f"{side}_weights": random.normal(size=(2, 3)) for side in ("input", "output")}
    parts |= {f"{side}_biases": random.normal(size=(2, 1)) for side in ("input", "output")}
    loss, gradients = twin.loss_and_gradients(parts, 0, 1, 3.0, 10, 0.75)
    for (name, row), gradient in gradients.items():
        for column in range(parts[name].shape[1]):
            nudged = {key: part.copy() for key, part in parts.items()}
            nudged[name][row, column] += 1e-7
            slope = (twin.loss_and_gradients(nudged, 0, 1, 3.0, 10, 0.75)[0] - loss) / 1e-7
            assert slope == pytest.approx(gradient[column], abs=1e-5)


@pytest.mark.parametrize("size", [1, 7, 14, 15, 100, 300])
@pytest.mark.parametrize("high", [30, 1e12], ids=["usual", "clipped"])
def test_the_kernel_agrees_with_the_twin(isa, size, high):
    counts = random_counts(0.1, high)
    model = GloVe(vector_size=size, x_max=8, alpha=0.6, learning_rate=0.002)
    state = model._new_state(counts, counts._lexicon)
    state.frozen = FrozenRows.of([3], state.weights.word_rows(), plain=False)
    if high > 100:
        state.weights.outputs[:, 0] = 9  # a gradient of 9 x ln 1e12 is past the clip
    parts = {name: part.astype(np.float64) for name, part in state.weights.parts().items()}
    records = np.concatenate(list(counts._cells))
    loss, _ = GloveJob(state, counts._cells).new_worker().train(records)
    expected = twin.train(parts, as_cells(records).tolist(), 0.002, 8, 0.6, state.frozen.mask)
    assert loss == pytest.approx(expected, rel=2e-3)
    for name, part in state.weights.parts().items():
        moved = abs(parts[name] - name.endswith("sums")).max()
        np.testing.assert_allclose(part, parts[name], atol=3e-3 * moved + 1e-6, err_msg=name)


def test_words_end_up_near_their_topic(isa, sentences):
    # Only cells that are not zero teach GloVe anything, so topics must co-occur now and then.
    text = [[word for sentence in sentences for word in sentence]]
    vectors = GloVe(vector_size=8, epochs=30, window=4, workers=2).fit(text).vectors
    assert all(vectors.most_similar(word, topn=1)[0][0][0] == word[0] for word in vectors)


def test_text_counts_saved_counts_and_a_small_budget_give_the_same_bits(sentences, tmp_path):
    counts = Cooccurrence(window=4).fit(sentences)
    counts.save(tmp_path / "counts")
    expected = GloVe(window=4, workers=1).fit(sentences).vectors.matrix
    for model in (
        GloVe(workers=1).fit(counts),
        GloVe(workers=1).fit(tmp_path / "counts"),
        GloVe(window=4, workers=1, memory=4000).fit(sentences),
    ):
        assert model._state.settings.window == 4 and (model.vectors.matrix == expected).all()
        assert model.history[0].tokens == counts.cell_count == 400


def test_counts_with_other_settings_are_refused(sentences):
    with pytest.raises(ValueError, match="`window`"):
        GloVe(window=3).fit(Cooccurrence(window=4).fit(sentences))


def test_no_pairs_is_a_clear_error():
    with pytest.raises(FastlmError, match="no pairs"):
        GloVe(min_count=1).fit(["ox", "elk"])


def test_huge_counts_are_fitted(isa):
    model = GloVe(vector_size=8, epochs=10).fit(random_counts(1e11, 1e12))
    fitted = model.input_weights @ model.output_weights.T
    fitted += model.input_biases[:, None] + model.output_biases
    assert fitted.mean() == pytest.approx(np.log(10**11.5), abs=1)


def test_only_given_settings_can_clash_with_counts(sentences):
    model = GloVe(epochs=1)
    for window in (3, 4):
        assert (
            model.fit(Cooccurrence(window=window).fit(sentences))._state.settings.window == window
        )
    assert GloVe(window=15, epochs=1).fit(random_counts(1, 9)).window == 15


def test_the_settings_of_counts_are_borrowed_and_do_not_become_the_users(sentences):
    model, fresh = GloVe(epochs=1, workers=1), GloVe(epochs=1, workers=1)
    model.fit(Cooccurrence(window=2, min_count=1, stop_words=["a1"]).fit(sentences))
    assert model.get_params() == fresh.get_params()
    assert pickle.loads(pickle.dumps(model)).update(sentences).window == 2
    assert model.update(sentences)._state.settings.window == 2
    assert model.set_params(window=10).update(sentences)._state.settings.window == 10
    assert (model.fit(sentences).vectors.matrix == fresh.fit(sentences).vectors.matrix).all()


def test_the_default_rate_is_lower_for_large_or_unknown_counts(sentences, monkeypatch):
    def rate_of(source):
        def trained(rate):
            return GloVe(epochs=1, workers=1, learning_rate=rate).fit(source).input_weights

        return [rate for rate in (0.05, 0.1) if np.array_equal(trained(rate), trained(None))]

    counts = Cooccurrence().fit(sentences)
    assert rate_of(sentences) == rate_of(counts) == [0.1]
    assert rate_of(Cooccurrence.from_sparse(counts.to_sparse(), counts.vocabulary.words)) == [0.05]
    monkeypatch.setattr("fastlm.models.glove.settings._SMALL_CORPUS", 1000)
    assert rate_of(sentences) == [0.05]
