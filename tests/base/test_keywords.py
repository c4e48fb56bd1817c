from pathlib import Path

import pytest

import fastlm
from fastlm import InputError, SettingError
from fastlm.text.model import TextModel

EXPORTED = [getattr(fastlm, name) for name in fastlm.__all__]
MODELS = [kind for kind in EXPORTED if isinstance(kind, type) and issubclass(kind, TextModel)]
STORED = Path(__file__).parents[1] / "files"


@pytest.mark.parametrize("model", MODELS)
def test_every_model_suggests_the_nearest_keyword(model):
    for make in (model, getattr(model, "classic", model), model().set_params):
        with pytest.raises(TypeError, match="`mincount`: did you mean `min_count`") as caught:
            make(mincount=2)
        assert isinstance(caught.value, SettingError)


@pytest.mark.parametrize(
    ("model", "theirs", "ours"),
    [
        ("Word2Vec", "alpha", "learning_rate"),
        ("Word2Vec", "size", "vector_size"),
        ("Classifier", "wordNgrams", "word_ngrams"),
        ("TfIdf", "ngram_range", "word_ngrams"),
        ("LDA", "n_components", "topic_count"),
        ("LSA", "n_components", "vector_size"),
    ],
)
def test_other_libraries_names_are_known(model, theirs, ours):
    with pytest.raises(TypeError, match=f"did you mean `{ours}`"):
        getattr(fastlm, model)(**{theirs: 2})


@pytest.mark.parametrize("model", MODELS)
def test_text_in_the_constructor_is_sent_to_fit(model):
    with pytest.raises(TypeError, match=r"\(\)\.fit\(source\)"):
        model([["ox", "elk"]])


def test_a_warning_of_fit_names_the_callers_line():
    with pytest.warns(fastlm.FastlmWarning, match="untrained") as caught:
        fastlm.Word2Vec(min_count=2).fit(["ox", "elk yak", "ox", "elk"])
    assert caught[-1].filename == __file__


def test_a_name_like_no_other_gets_the_list():
    with pytest.raises(TypeError, match="it has tokenizer, min_count"):
        fastlm.NGram(colour=2)


@pytest.mark.parametrize("kind", [fastlm.Corpus, fastlm.WordVectors, fastlm.Tokenizer])
def test_other_constructors_suggest_too(kind):
    with pytest.raises(TypeError, match=r"did you mean `(tokenizer|phrases)`"):
        kind("nowhere", **{"phrase" if kind is fastlm.Tokenizer else "tokeniser": None})


def test_a_subclass_may_have_keywords_of_its_own():
    class Mine(fastlm.TfIdf):
        def __init__(self, colour=None, **settings):
            super().__init__(**settings)

    assert Mine(colour="red", min_df=2).min_df == 2


def test_a_model_loads_only_its_own_kind():
    assert type(fastlm.GloVe.load(STORED / "v1/glove.fastlm")) is fastlm.GloVe
    with pytest.raises(InputError, match=r"no saved Word2Vec, .*try fastlm\.load"):
        fastlm.Word2Vec.load(STORED / "v1/glove.fastlm")
    with pytest.raises(FileNotFoundError):
        fastlm.Word2Vec.load("nowhere")
