"""Files that gensim wrote open as data."""

import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fastlm import FastlmWarning, InputError, WordVectors, compat

models = pytest.importorskip("gensim.models")
datapath = pytest.importorskip("gensim.test.utils").datapath

RANDOM = np.random.default_rng(0)
TEXTS = [[f"wörd{n % 10}x{i}" for i in RANDOM.zipf(1.5, 20) % 12] for n in range(100)]
SMALL = {"vector_size": 12, "min_count": 1, "workers": 1, "epochs": 2, "sample": 0}


def saved(model, path, **options):
    model.save(str(path), **options)
    return path


def assert_same(ours, theirs):
    assert list(ours.index_to_key) == list(theirs.index_to_key)
    assert np.allclose(ours.vectors, theirs.vectors, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("m", {"pickle_protocol": 2}),
        ("m", {"pickle_protocol": 5}),
        ("m", {"sep_limit": 1}),
        ("m.gz", {"sep_limit": 1}),
    ],
)
@pytest.mark.parametrize(("kind", "more"), [("Word2Vec", {}), ("FastText", {"bucket": 300})])
def test_a_model_opens_and_trains_on(tmp_path, kind, more, name, options):
    theirs = getattr(models, kind)(TEXTS, sg=1, window=3, **SMALL, **more)
    theirs.note = {"year": 1999}
    theirs.wv.set_vecattr(0, "rank", 7)
    path = saved(theirs, tmp_path / name, **options)
    ours = compat.Word2Vec.load(path)
    assert type(ours) is getattr(compat, kind)
    assert (ours.sg, ours.window, ours.corpus_count, ours.note) == (1, 3, 100, {"year": 1999})
    assert ours.wv.get_vecattr(0, "rank") == 7
    assert np.array_equal(ours.wv.expandos["count"], theirs.wv.expandos["count"])
    assert np.array_equal(ours.syn1neg, theirs.syn1neg)
    for vectors in (ours.wv, compat.KeyedVectors.load(path, mmap="r").wv):
        assert_same(vectors, theirs.wv)
        assert not more or np.allclose(vectors["wörds"], theirs.wv["wörds"], atol=1e-6)
    assert np.allclose(WordVectors.load(path, limit=5).matrix, theirs.wv.vectors[:5], atol=1e-6)
    ours.build_vocab([["new", TEXTS[0][0]]] * 9, update=True)
    ours.train(TEXTS, epochs=1)
    assert not np.allclose(ours.wv[0], theirs.wv[0])
    assert_same(compat.Word2Vec.load(saved(ours, tmp_path / "again")).wv, ours.wv)


@pytest.mark.parametrize("settings", [{"dm": 0}, {"dm": 1}, {"dm": 0, "hs": 1, "negative": 0}])
def test_doc2vec_infers(tmp_path, settings):
    documents = [models.doc2vec.TaggedDocument(t, [f"d{n}"]) for n, t in enumerate(TEXTS)]
    theirs = models.Doc2Vec(documents, **SMALL | {"epochs": 30}, **settings)
    ours = compat.Doc2Vec.load(saved(theirs, tmp_path / "m"))
    assert_same(ours.dv, theirs.dv)

    def agreement(model):
        inferred = map(model.infer_vector, TEXTS[:30])
        return np.mean([1 - model.dv.distances(v, [f"d{n}"]) for n, v in enumerate(inferred)])

    assert agreement(ours) > agreement(theirs) - 0.05 > 0.7


def signed_path(model, word):
    code, point = (model.wv.get_vecattr(word, name) for name in ("code", "point"))
    return (1 - 2.0 * code[:, None]) * model.syn1[point]


@pytest.mark.parametrize(("kind", "negative"), [("Word2Vec", 0), ("Word2Vec", 2), ("FastText", 0)])
def test_the_huffman_tree_is_gensims(tmp_path, kind, negative):
    more = {"bucket": 50} if kind == "FastText" else {}
    theirs = getattr(models, kind)(TEXTS, hs=1, negative=negative, **SMALL, **more)
    ours = getattr(compat, kind).load(saved(theirs, tmp_path / "m"))
    again = type(ours).load(saved(ours, tmp_path / "again"))
    for model in (ours, again, pickle.loads(pickle.dumps(ours))):
        for word in theirs.wv.index_to_key:
            assert np.array_equal(signed_path(model, word), signed_path(theirs, word))
    if kind == "Word2Vec":  # gensim's table of logarithms is 2% off
        assert ours.score(TEXTS[:3]) == pytest.approx(theirs.score(TEXTS[:3], 3), rel=0.03)
    before = ours.score(TEXTS).sum()
    ours.train(TEXTS, epochs=2)
    assert ours.score(TEXTS).sum() > before
    ours.build_vocab([["new", "words"]] * 9, update=True)
    ours.train([["new", "words"]], epochs=1)
    assert len(signed_path(ours, "new"))


def test_a_tree_loses_only_the_node_of_a_key_that_is_left_out(tmp_path):
    theirs = models.Word2Vec([*TEXTS, [""] * 9], hs=1, negative=0, **SMALL)
    with pytest.warns(FastlmWarning, match="empty string"):
        ours = compat.Word2Vec.load(saved(theirs, tmp_path / "m"))
    for word in ours.wv.index_to_key:
        own, whole = ({*map(tuple, signed_path(model, word))} for model in (ours, theirs))
        assert own <= whole
        assert len(whole - own) <= 1


def test_a_cut_model_keeps_the_nodes_that_still_fork(tmp_path):
    model = compat.Word2Vec(TEXTS, hs=1, **SMALL)
    paths = {word: {*map(tuple, signed_path(model, word))} for word in model.wv.index_to_key[::2]}
    model.wv.vectors = model.wv[list(paths)]
    model.wv.index_to_key = list(paths)
    cut = compat.Word2Vec.load(saved(model, tmp_path / "m"))
    assert all({*map(tuple, signed_path(cut, word))} <= path for word, path in paths.items())
    nodes = {node for word in paths for node in cut.wv.get_vecattr(word, "point")}
    assert nodes == set(range(len(paths) - 1))


def test_a_damaged_tree_is_refused(tmp_path):
    theirs = models.Word2Vec(TEXTS, hs=1, negative=0, **SMALL | {"epochs": 1})
    theirs.wv.expandos["point"][3] = theirs.wv.expandos["point"][3][::-1]
    with pytest.raises(InputError, match="tree"):
        compat.Word2Vec.load(saved(theirs, tmp_path / "m"))


def test_tfidf_with_another_norm_is_refused(tmp_path):
    norm = partial(pytest.importorskip("gensim.matutils").unitvec, norm="l1")
    theirs = models.TfidfModel([[(0, 1)], [(1, 2)]], normalize=norm)
    with pytest.raises(InputError, match="`normalize` of your own"):
        compat.TfidfModel.load(saved(theirs, tmp_path / "m"))


def test_untidy_keys_and_locks(tmp_path):
    vectors = models.KeyedVectors(2, count=4)
    for number, key in enumerate(["a", "", "b"]):
        vectors.add_vector(key, [number, 1])
    with pytest.warns(FastlmWarning, match="empty string"):
        ours = compat.KeyedVectors.load(saved(vectors, tmp_path / "kv"))
    assert (ours.index_to_key, ours["b"].tolist()) == (["a", "b"], [2, 1])
    theirs = models.Word2Vec(TEXTS, **SMALL)
    theirs.wv.vectors_lockf = (np.arange(len(theirs.wv)) > 0).astype("f4")
    model = compat.Word2Vec.load(saved(theirs, tmp_path / "m"))
    model.train(TEXTS)
    assert np.array_equal(model.wv[0], theirs.wv[0])


@pytest.mark.parametrize(
    "name", ["model-from-gensim-3.8.0.w2v", "word2vec_3.3", "old_w2v_models/w2v_3.4.0.mdl"]
)
def test_models_of_gensim_3(name):
    ours = compat.Word2Vec.load(datapath(name))
    assert_same(ours.wv, compat.KeyedVectors.load(datapath(name)))
    assert "3.8" not in name or ours.wv["t"] == pytest.approx(
        models.Word2Vec.load(datapath(name)).wv["t"]
    )
    assert ours.train([list(ours.wv.index_to_key) * 300], epochs=1)[0]


def test_doc2vec_and_fasttext_of_gensim_3():
    model = compat.Doc2Vec.load(datapath("old_d2v_models/d2v_3.4.0.mdl"))
    assert model.dv.index_to_key == [0, 1]
    assert compat.FastText.load(datapath("compatible-hash-true.model")).wv["anarchy"].any()


@pytest.mark.parametrize("name", ["phrases-3.6.0.model", "phraser-3.6.0.model", "new", "frozen"])
def test_phrases(tmp_path, name):
    path = datapath(name)
    sentence = ["graph", "minors", "survey", "human", "interface", "of", "système"]
    if "." not in name:
        model = models.Phrases([sentence] * 3, 1, 0.1, scoring="npmi", connector_words={"of"})
        path = str(saved(model if name == "new" else model.freeze(), tmp_path / name))
    joined = compat.Phrases.load(path)[sentence[1:]]
    assert joined == models.Phrases.load(path)[sentence[1:]] != sentence[1:]


@pytest.mark.parametrize("name", ["m", "m.gz"])
def test_dictionaries_and_topic_models(tmp_path, name):
    words = pytest.importorskip("gensim.corpora").Dictionary(TEXTS)
    bags = list(map(words.doc2bow, TEXTS))
    ours = compat.Dictionary.load(saved(words, tmp_path / name))
    assert (ours.doc2bow(TEXTS[0]), ours.dfs, ours.num_docs) == (bags[0], words.dfs, 100)
    for theirs in (
        models.TfidfModel(dictionary=words),
        models.TfidfModel(bags, normalize=False),
        models.TfidfModel(bags, smartirs="Lpc"),
        models.LsiModel(bags, 3, words, random_seed=1),
        models.LdaModel(bags, 3, words, passes=2, random_state=1, minimum_probability=0),
    ):
        expected = np.array(theirs[bags[0]])
        ours = getattr(compat, type(theirs).__name__).load(saved(theirs, tmp_path / name))
        is_sampled = isinstance(ours, compat.LdaModel)
        assert np.allclose(ours[bags[0]], expected, atol=0.05 if is_sampled else 1e-5)
    assert np.allclose(ours.get_topics(), theirs.get_topics(), atol=1e-6)
    assert ours.show_topic(0, 1)[0][0] == theirs.show_topic(0, 1)[0][0]


def test_lda_of_gensim_3():
    ours, theirs = (
        kind.load(datapath("lda_3_0_1_model")) for kind in (compat.LdaModel, models.LdaModel)
    )
    assert np.allclose(ours.get_topics(), theirs.get_topics(), atol=1e-6)
    assert ours.id2word.token2id == theirs.id2word.token2id


def test_errors_name_the_cause(tmp_path):
    path = saved(models.Word2Vec(TEXTS, **SMALL), tmp_path / "m", sep_limit=1)
    with pytest.raises(InputError, match="a saved Word2Vec, not a Doc2Vec"):
        compat.Doc2Vec.load(path)
    (tmp_path / "m.syn1neg.npy").write_bytes((tmp_path / "m.syn1neg.npy").read_bytes()[:200])
    with pytest.raises(InputError, match=r"syn1neg\.npy is cut short"):
        compat.Word2Vec.load(path)
    (tmp_path / "m.syn1neg.npy").unlink()
    with pytest.raises(InputError, match=r"syn1neg\.npy is missing"):
        compat.Word2Vec.load(path)
    path.write_bytes(path.read_bytes().replace(b"\x07syn1neg", b"\x07../else"))
    with pytest.raises(InputError, match="more than names"):
        compat.Word2Vec.load(path)


def test_our_own_file_is_never_taken_for_a_pickle(tmp_path):
    """Its first two bytes are the length of its header, and one length in 32 starts with 0x80."""
    model = compat.Phrases([["a", "b"]])
    starts = set()
    for length in range(1, 257, 8):
        model.connector_words = frozenset(["x" * length])
        starts.add(saved(model, tmp_path / "m.gz").read_bytes()[0])
        assert compat.Phrases.load(tmp_path / "m.gz").vocab == model.vocab
    assert 0x80 in starts


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("load", [compat.Word2Vec.load, compat.Phrases.load, WordVectors.load])
def test_any_other_callable_is_refused_and_nothing_runs(tmp_path, load, protocol):
    trace = str(tmp_path / "trace.npy")
    for call in [(os.mkdir, (trace,)), (np.save, (trace, 1)), (exec, (f"open({trace!r}, 'w')",))]:
        model = models.Word2Vec()
        model.note = Calls(*call)
        with pytest.raises(InputError, match=rf"names '[\w.]+\.{call[0].__name__}'"):
            load(saved(model, tmp_path / "m", pickle_protocol=protocol))
        assert not os.path.exists(trace)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"Nr\xff\xff\xff\x7f", "memo"),
        (b"\x8e" + bytes(5) + b"\1\0\0", "ends too early"),
        (b"})" + b"\x85" * 200_000 + b"Ns", "nested"),
        (b"\x82\1", "no opcode"),
        (pickle.dumps(np.array([1, None]), 2)[2:-1].replace(b"K\2\x85", b"K\x7f\x85"), "shape"),
        (b"cbuiltins\nset\nq\0]q\1(" + b"N" * 999 + b"e" + b"h\0h\1\x85R" * 99, "expands"),
    ],
    ids=["memo", "length", "tuples", "extension", "objects", "copies"],
)
def test_what_would_exhaust_the_unpickler_is_refused(tmp_path, body, message):
    (tmp_path / "m").write_bytes(b"\x80\2" + body + b".")
    with pytest.raises(InputError, match=message):
        compat.KeyedVectors.load(tmp_path / "m")


FUZZ = """
import random, resource, sys, warnings
from pathlib import Path
import psutil
from fastlm import FastlmError, compat

cap = psutil.Process().memory_info().vms + (512 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
warnings.simplefilter("ignore")
draw, opened = random.Random(0), 0
for path in sorted(Path(sys.argv[1]).iterdir()):
    original = path.read_bytes()
    for _ in range(int(sys.argv[2])):
        data = bytearray(original)
        at = draw.randrange(2, len(data))
        data[at : at + draw.choice([0, 1, 1, 1, 4])] = draw.randbytes(1)
        path.write_bytes(data)
        try:
            opened += getattr(compat, path.name).load(path) is not None
        except FastlmError as error:
            assert not isinstance(error.__cause__, MemoryError), at
assert opened
"""


def write_models_to_damage(folder):
    texts = [["a", "bc", "d"], ["a", "d"]]
    tiny = SMALL | {"vector_size": 2, "hs": 1}
    documents = [models.doc2vec.TaggedDocument(text, [n]) for n, text in enumerate(texts)]
    for model in (
        models.Word2Vec(texts, **tiny),
        models.FastText(texts, bucket=5, **tiny),
        models.Doc2Vec(documents, **tiny),
        models.Phrases(texts),
        pytest.importorskip("gensim.corpora").Dictionary(texts),
    ):
        for part in (model, getattr(model, "wv", model)):
            part.lifecycle_events = []  # which have the time
        saved(model, Path(folder, type(model).__name__), ignore=["random", "total_train_time"])


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_damaged_files_open_or_are_refused(tmp_path):
    write_models_to_damage(tmp_path)
    subprocess.run([sys.executable, "-c", FUZZ, tmp_path, "30"], check=True, timeout=300)
