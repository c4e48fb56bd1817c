import numpy as np
import pytest

from fastlm import FastlmError, compat
from fastlm.compat import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, Word2Vec

gensim = pytest.importorskip("gensim.models")
TEXT = [["yak"] + ["ox"] * 9, ["elk"] * 5 + ["gnu"] * 3, ["emu"] * 2]


def rule(word, count, min_count):
    return {"ox": RULE_DISCARD, "yak": RULE_KEEP}.get(word, RULE_DEFAULT)


def counts(model):
    return [(key, model.wv.get_vecattr(key, "count")) for key in model.wv.index_to_key]


@pytest.mark.parametrize(
    "settings", [{"trim_rule": rule}, {"sorted_vocab": 0, "min_count": 1}, {"max_final_vocab": 2}]
)
def test_the_words_are_gensims(settings):
    ours, theirs = (
        kind(TEXT, **{"min_count": 3, "sample": 0, "workers": 1} | settings)
        for kind in (Word2Vec, gensim.Word2Vec)
    )
    assert counts(ours) == counts(theirs)


def test_each_step_reports_and_updates_as_in_gensim():
    def steps(model):
        totals = model.scan_vocab(TEXT)
        model.raw_vocab["emu"] = 4
        report = model.prepare_vocab(keep_raw_vocab=True)
        model.prepare_weights()
        raw = dict(model.raw_vocab)
        model.build_vocab_from_freq({"gnu": 30, "ant": 8, "bee": 1}, update=True)
        return totals, report, raw, counts(model)

    assert steps(Word2Vec(min_count=3)) == steps(gensim.Word2Vec(min_count=3))


def test_a_sample_of_one_or_more_is_a_count():
    model = Word2Vec(TEXT, sample=2, min_count=1)
    assert model.sample == 2 and model.native.sample == 5 / 20


def test_another_models_vocabulary_is_borrowed(sentences):
    first, second = Word2Vec(sentences, vector_size=4, epochs=1), Word2Vec(vector_size=6)
    second.reset_from(first)
    assert counts(second) == counts(first) and second.wv.vectors.shape == (40, 6)
    assert second.corpus_count == 1500 and second.estimate_memory()["total"] == 2 * 40 * 6 * 4


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (RuntimeError, lambda: Word2Vec([])),
        (RuntimeError, lambda: Word2Vec(TEXT, min_count=99)),
        (RuntimeError, lambda: Word2Vec().train(TEXT)),
        (RuntimeError, lambda: Word2Vec(TEXT, min_count=1, sample=0).score(TEXT)),
        (TypeError, lambda: Word2Vec(TEXT, "corpus.txt")),
        (TypeError, lambda: compat.Doc2Vec(7)),
        (TypeError, lambda: Word2Vec(size=10)),
        (TypeError, lambda: compat.FastText(iter=1)),
        (AttributeError, lambda: Word2Vec().load("model")),
        (ZeroDivisionError, lambda: compat.KeyedVectors(2).n_similarity([], [])),
    ],
)
def test_errors_are_gensims_and_ours(error, call):
    with pytest.raises(error) as caught:
        call()
    assert isinstance(caught.value, FastlmError)


@pytest.mark.parametrize("name", ["PathLineSentences", "Text8Corpus"])
@pytest.mark.parametrize("arguments", [(), (5,)])
def test_readers_give_gensims_sentences_also_at_full_speed(name, arguments, sentences, tmp_path):
    for file, part in (("b.txt", sentences[:60]), ("a.txt", sentences[60:90])):
        (tmp_path / file).write_text("\n".join(map(" ".join, part)))
    path = str(tmp_path / "a.txt" if name == "Text8Corpus" else tmp_path)
    ours, theirs = (getattr(module, name)(path, *arguments) for module in (compat, gensim.word2vec))
    assert list(ours) == list(theirs)
    fast, slow = (Word2Vec(text, vector_size=4, workers=1).wv.vectors for text in (ours, theirs))
    assert np.array_equal(fast, slow)


def test_a_readers_subclass_is_heard(corpus_file):
    class Shouted(compat.LineSentence):
        def __iter__(self):
            return ([word.upper() for word in words] for words in super().__iter__())

    assert "A1" in Word2Vec(Shouted(corpus_file), vector_size=4, epochs=1).wv


@pytest.mark.parametrize("options", [{}, {"deacc": True, "min_len": 1, "max_len": 5}])
def test_simple_preprocess_is_gensims(options):
    theirs = pytest.importorskip("gensim.utils").simple_preprocess
    for text in (
        "Šéf's 3rd _x a_b naïve İstanbul, 中文 x² antidisestablishment",
        b"caf\xc3\xa9 \xffok",
    ):
        assert compat.simple_preprocess(text, **options) == theirs(text, **options)
