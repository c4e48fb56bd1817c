"""Each case has an interpreter of its own, since the call cannot be undone."""

import subprocess
import sys

import pytest

# Hides gensim, as on a machine that never had it.
ABSENT = """
import importlib.machinery, sys
class Without(importlib.machinery.PathFinder):
    find_distributions = staticmethod(lambda *_, **__: [])
    @classmethod
    def find_spec(cls, name, *more):
        return None if name == "gensim" else super().find_spec(name, *more)
sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = Without
"""
LIBRARY = """
from fastlm import compat
compat.replace_gensim()
compat.replace_gensim()
import importlib.metadata, importlib.util, gensim, gensim.models.phrases
from gensim.models import KeyedVectors
from gensim.models.doc2vec import Doc2Vec
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_model
from gensim.utils import simple_preprocess
assert (KeyedVectors, Doc2Vec) == (compat.KeyedVectors, compat.Doc2Vec)
assert gensim.models.phrases.Phraser is compat.FrozenPhrases
assert importlib.metadata.version("gensim") >= "4" and importlib.util.find_spec("gensim")
model = gensim.models.Word2Vec([simple_preprocess("Ox, elk")] * 9, sample=0, batch_words=4)
print(type(model).__module__, hasattr(gensim.models, "HdpModel"))
"""


TOPICS = """
from gensim import corpora, matutils, models, similarities
from gensim.models.ldamodel import LdaModel
from gensim.parsing.preprocessing import STOPWORDS, preprocess_string, strip_tags
texts = [preprocess_string("<b>The</b> oxen, grazing"), ["tea", "jam"]] * 5
words = corpora.Dictionary(texts)
bags = [words.doc2bow(text) for text in texts]
lda = LdaModel(bags, 2, words)
assert type(lda) is compat.LdaModel and matutils.corpus2csc(lda[bags]).shape == (2, 10)
assert similarities.MatrixSimilarity is compat.MatrixSimilarity and texts[0] == ["oxen", "graze"]
"""
OTHER_MODELS = """
import pickle
from gensim.models.poincare import PoincareModel
PoincareModel([("a", "b"), ("b", "c"), ("a", "d"), ("e", "d"), ("f", "g")], negative=1).train(1)
assert pickle.loads(pickle.dumps(models.Nmf(bags, 2, words))).top_topics(bags)
theirs = corpora.TextCorpus().dictionary
assert type(pickle.loads(pickle.dumps(theirs))) is type(theirs) is not compat.Dictionary
assert pickle.loads(old_pickle).doc2bow(["ox"]) == [(0, 1)]
"""


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def test_without_gensim():
    done = run(ABSENT + LIBRARY + TOPICS)
    assert done.stdout.split() == ["fastlm.compat.gensim.word2vec", "False"]
    assert "already" not in done.stderr


def test_with_gensim_the_rest_stays_and_a_late_call_is_pointed_out():
    pytest.importorskip("gensim")
    early = "from gensim.models import Word2Vec\nimport gensim, pickle\n"
    early += "old_pickle = pickle.dumps(gensim.corpora.Dictionary([['ox']]))"
    done = run(early + LIBRARY + TOPICS + OTHER_MODELS)
    assert done.stdout.split() == ["fastlm.compat.gensim.word2vec", "True"]
    assert done.stderr.count("__main__ has imported gensim's classes already") == 1
