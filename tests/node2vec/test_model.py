import json
import pickle

import numpy as np
import pytest
from scipy import sparse

import fastlm

COMMUNITIES, MEMBERS = 4, 30
QUICK = {"vector_size": 16, "workers": 1}


@pytest.fixture(scope="module")
def edges():
    """Node n belongs to the community n // MEMBERS, and has most of its edges there."""
    random = np.random.default_rng(0)
    community = np.arange(COMMUNITIES * MEMBERS) // MEMBERS
    probabilities = np.where(community[:, None] == community, 0.3, 0.01)
    return np.argwhere(np.triu(random.random(probabilities.shape) < probabilities, 1))


@pytest.mark.parametrize(
    "model",
    [
        fastlm.Node2Vec(vector_size=16, workers=2),
        fastlm.Node2Vec(p=0.25, q=4, architecture="cbow", **QUICK),
        fastlm.Node2Vec.classic(objective="hierarchical", **QUICK),
    ],
    ids=["defaults", "second order", "DeepWalk"],
)
def test_neighbours_are_of_the_same_community(model, edges):
    vectors = model.fit(edges).vectors
    nodes = range(COMMUNITIES * MEMBERS)
    nearest = np.array([vectors.most_similar(node, topn=1)[0][0] for node in nodes])
    assert np.mean(nearest // MEMBERS == np.array(nodes) // MEMBERS) > 0.95
    assert {epoch.tokens for epoch in model.history} == {len(nodes) * 10 * 80}


def test_isolated_nodes_and_dead_ends_keep_their_rows():
    matrix = sparse.csr_array(([1, 1], ([0, 1], [1, 2])), shape=(5, 5))
    model = fastlm.Node2Vec(epochs=1, **QUICK).fit(matrix)
    assert sorted(model.vectors.words) == [0, 1, 2, 3, 4]
    assert np.isfinite(model.vectors.matrix).all()
    assert model.history[0].tokens == 10 * (3 + 2 + 1 + 1 + 1)


def test_saving_resuming_and_updating(edges, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    settings = QUICK | {"epochs": 2, "q": 2, "walk_length": 10}
    whole = fastlm.Node2Vec(**settings).fit(edges)
    with pytest.raises(KeyboardInterrupt):
        fastlm.Node2Vec(**settings).fit(edges, checkpoint=tmp_path / "c", callbacks=[interrupt])
    with pytest.raises(fastlm.InputError, match="not the corpus"):
        fastlm.load(tmp_path / "c").resume(edges[1:])
    resumed = pickle.loads(pickle.dumps(fastlm.load(tmp_path / "c").resume(edges)))
    assert isinstance(resumed, fastlm.Node2Vec) and resumed.q == 2
    np.testing.assert_array_equal(resumed.vectors.matrix, whole.vectors.matrix)
    assert 999 in resumed.update([*edges.tolist(), [0, 999]]).vectors


def test_names_are_not_tokenised():
    assert "New York" in fastlm.Node2Vec(**QUICK).fit([("New York", "Rome")]).vectors.words
    with pytest.raises(fastlm.SettingError, match="`tokenizer` cannot apply"):
        fastlm.Node2Vec(tokenizer="words")


def test_the_command(cli, edges, tmp_path):
    np.savetxt(tmp_path / "edges.csv", edges, "%d", ",", header="source,target")
    run = cli(
        *[
            "train",
            "node2vec",
            "edges.csv",
            "-o",
            "nodes.txt",
            "--p",
            "0.5",
            "--vector-size",
            "16",
            "--workers",
            "1",
            "--json",
        ]
    )
    assert json.loads(run.out)["words"] == COMMUNITIES * MEMBERS
    expected = fastlm.Node2Vec(p=0.5, **QUICK).fit(edges).vectors.matrix
    np.testing.assert_array_equal(fastlm.WordVectors.load(tmp_path / "nodes.txt").matrix, expected)
    (tmp_path / "bad.txt").write_text("a b 1\nb c -1\n")
    assert "bad.txt, line 2" in cli(*["train", "node2vec", "bad.txt", "-o", "other.txt"]).refusal()
    (tmp_path / "cities.csv").write_text("New York,Rome\n")
    assert (
        "--replace-spaces" in cli(*["train", "node2vec", "cities.csv", "-o", "other.txt"]).refusal()
    )


def test_an_update_may_name_the_nodes_by_integers_or_by_their_digits():
    model = fastlm.Node2Vec(**QUICK).fit([("0", "1")]).update([(0, 5)])
    assert sorted(model.vocabulary) == ["0", "1", "5"]
