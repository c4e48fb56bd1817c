import copy
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import fastlm
from fastlm.compat import kenlm

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")

# Pruned, without <unk>, with lmplz's probability of <s>, and with n-grams that are no contexts.
PRUNED = """\\data\\
ngram 1=5
ngram 2=4
ngram 3=1

\\1-grams:
0\t<s>\t-0.5
-1\t</s>
-0.7\ta\t-0.25
-0.9\tb
-1.1\tc

\\2-grams:
-0.3\t<s> a\t-0.125
-0.4\ta b
-0.6\tb a
-0.2\ta </s>

\\3-grams:
-0.1\t<s> a b

\\end\\
"""
ODD = ["", " \t", "a b a c b", "a\xa0b w1\x1cw2\fw1\nw3", "<s> w1 </s> <s> <unk> a", b"w1 \xf4 a"]


@pytest.fixture(scope="module")
def sentences():
    rows = np.random.default_rng(0).zipf(1.5, (400, 8)) % 60
    return [" ".join(f"w{rank}" for rank in row) for row in rows]


@pytest.fixture(scope="module")
def folder(sentences, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kenlm")
    model = fastlm.NGram(order=4, workers=1).fit(sentences[:350])
    model.save_arpa(folder / "full.arpa")
    model.save(folder / "full.fastlm")
    (folder / "pruned.arpa").write_text(PRUNED)
    return folder


@pytest.fixture(scope="module", params=["full.arpa", "pruned.arpa"])
def both(folder, request):
    peer = pytest.importorskip("kenlm")
    return [(module, module.Model(str(folder / request.param))) for module in (kenlm, peer)]


def test_a_saved_arpa_model_keeps_the_probability_of_the_start(folder, tmp_path):
    fastlm.NGram.load_arpa(folder / "pruned.arpa").save(tmp_path / "pruned.fastlm")
    saved = kenlm.Model(str(tmp_path / "pruned.fastlm"))
    assert saved.score("<s>", bos=False, eos=False) == 0


def test_sentences_get_kenlms_bits(both, sentences):
    (_, ours), (_, theirs) = both
    assert (ours.order, ours.path, repr(ours)) == (theirs.order, theirs.path, repr(theirs))
    for text in [*ODD, *sentences[330:], " ".join(sentences * 2)]:
        assert ours.perplexity(text) == theirs.perplexity(text)
        for flags in itertools.product([True, False], repeat=2):
            assert ours.score(text, *flags) == theirs.score(text, *flags)
            assert list(ours.full_scores(text, *flags)) == list(theirs.full_scores(text, *flags))
    for word in ["a", "w1", b"w1", "w1 ", "", "<s>", "</s>", "<unk>", b"\xff"]:
        assert (word in ours) == (word in theirs)


@pytest.mark.parametrize("write", ["BeginSentenceWrite", "NullContextWrite"])
def test_states_score_and_merge_as_kenlms_do(both, sentences, write):
    def walk(module, model):
        state, states, results = module.State(), [], []
        getattr(model, write)(state)
        for word in f"a b a c b x a </s> {' '.join(sentences[340:360])}".split():
            before, state = state, module.State()
            full = model.BaseFullScore(before, word, module.State())
            results.append((model.BaseScore(before, word, state), repr(full)))
            if not full.oov:  # kenlm keeps apart an <unk> that it has had to add
                states.append(state)
                results.append(states.index(copy.copy(state)))
        return results, len(set(states)), len(list(itertools.groupby(sorted(states))))

    assert walk(*both[0]) == walk(*both[1])


def test_a_state_may_be_its_own_successor_but_not_anothers(folder):
    model, state = kenlm.Model(folder / "pruned.arpa"), kenlm.State()
    model.BeginSentenceWrite(state)
    same = pickle.loads(pickle.dumps(model))
    scores = [same.BaseScore(state, word, state) for word in ("a", "b", "</s>")]
    assert scores == pytest.approx([-0.3, -0.1, -1])
    with pytest.raises(fastlm.InputError, match="another model"):
        kenlm.Model(folder / "full.arpa").BaseScore(state, "a", state)
    with pytest.raises(TypeError):
        model.score(["a"])


def test_a_saved_model_opens_too(folder, sentences):
    saved, arpa = (kenlm.LanguageModel(folder / name) for name in ("full.fastlm", "full.arpa"))
    assert list(map(saved.score, sentences)) == pytest.approx(list(map(arpa.score, sentences)))


@pytest.mark.parametrize("content", [None, b"mmap lm http://kheafield.com/code format version 5"])
def test_a_file_that_cannot_be_read_is_an_os_error(tmp_path, content):
    if content:
        (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(OSError, match=r"model\.bin"):
        kenlm.Model(tmp_path / "model.bin")


def test_libraries_find_the_stand_ins():
    program = """
import importlib.metadata, importlib.util, sys, types, warnings
import fastlm.compat
sys.modules["early"] = types.SimpleNamespace(kenlm=types.ModuleType("kenlm"))
sys.modules["kenlm"] = sys.modules["early"].kenlm
with warnings.catch_warnings(record=True) as caught:
    for _ in range(2):
        fastlm.compat.replace_kenlm()
        fastlm.compat.replace_fasttext()
assert [str(warning.message).split()[0] for warning in caught] == ["early"]
import fasttext, kenlm
from fasttext.FastText import _FastText
assert kenlm is fastlm.compat.kenlm and fasttext is fastlm.compat.fasttext
assert importlib.util.find_spec("fasttext") and importlib.util.find_spec("kenlm")
assert "fasttext-numpy2-wheel" in [d.metadata["Name"] for d in importlib.metadata.distributions()]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
