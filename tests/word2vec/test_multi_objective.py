import numpy as np
import pytest

import fastlm
from fastlm import Corpus, Doc2Vec, FastText, Word2Vec
from fastlm.models.word2vec.job import Word2VecJob, word_job
from fastlm.training.epochs import WorkerPool, epoch_random

SMALL = {"objective": "both", "vector_size": 12, "workers": 1, "sample": 0, "negative": 5}


def test_costly_settings_get_short_chunks_and_all_threads():
    corpus = Corpus(np.arange(200_000).reshape(-1, 100) % 1000)

    def job(**settings):
        model = Word2Vec(architecture="skipgram", **{"negative": 2000, "workers": 1} | settings)
        return word_job(model._new_state(corpus), corpus)

    def chunks(**settings):
        return len(list(job(**settings).chunks(epoch_random(1, 0), (0, 1))))

    assert chunks(objective="both") >= chunks() > chunks(objective="hierarchical")
    assert chunks(fresh_negatives=True) > 2 * chunks()
    assert job(workers=64).threads == 64 > job(workers=64, negative=5).threads


def test_both_objectives_take_each_chunk_in_turn(sentences):
    corpus = Corpus(sentences)
    both, tree, drawn = (
        Word2Vec.classic(**SMALL | {"objective": name})._new_state(corpus)
        for name in ("both", "hierarchical", "negative")
    )
    drawn.weights.inputs = tree.weights.inputs
    job = word_job(both, corpus)
    chunks = list(job.chunks(epoch_random(1, 0), (0, 1)))
    assert len(chunks) > 1 and WorkerPool(job).run(chunks).tokens == corpus.token_count
    for chunk in chunks:
        for state in (tree, drawn):
            WorkerPool(Word2VecJob(state, corpus)).run([chunk])
    assert (both.weights.inputs == tree.weights.inputs).all()
    assert (both.weights.nodes == tree.weights.outputs).all() and both.weights.nodes.any()
    assert (both.weights.outputs == drawn.weights.outputs).all()
    with pytest.raises(fastlm.SettingError, match="one `objective`"):
        Word2VecJob(both, corpus)


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_a_model_with_both_learns_and_goes_on_from_its_file(kind, sentences, tmp_path):
    model = kind.classic(**SMALL, epochs=2).fit(sentences)
    assert {word[0] for word, _ in model.vectors.most_similar("b1", topn=5)} == {"b"}
    model.save(tmp_path / "model")
    again = fastlm.load(tmp_path / "model")
    for each in (model, again):
        each.set_params(epochs=3).resume(sentences).update([["new", "a1"]] * 9)
    assert (again.vectors.matrix == model.vectors.matrix).all()


@pytest.mark.parametrize("name", ["output_weights", "node_weights"])
def test_inference_asks_both(sentences, name):
    model = Doc2Vec(**SMALL, epochs=3).fit(sentences[:200])
    with_both = model.infer(sentences[0])
    model._state.weights.parts()[name][:] = 0
    with_one = model.infer(sentences[0])
    assert with_one.any() and not np.allclose(with_one, with_both, rtol=0.1)
