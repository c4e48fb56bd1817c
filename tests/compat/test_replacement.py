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
from gensim.models.fasttext import load_facebook_model
from gensim.utils import simple_preprocess
assert (KeyedVectors, Doc2Vec) == (compat.KeyedVectors, compat.Doc2Vec)
assert gensim.models.phrases.Phraser is compat.FrozenPhrases
assert importlib.metadata.version("gensim") >= "4" and importlib.util.find_spec("gensim")
model = gensim.models.Word2Vec([simple_preprocess("Ox, elk")] * 9, sample=0, batch_words=4)
print(type(model).__module__, hasattr(gensim.models, "LdaModel"))
"""


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def test_without_gensim():
    assert run(ABSENT + LIBRARY).stdout.split() == ["fastlm.compat.gensim.word2vec", "False"]


def test_with_gensim_the_rest_stays_and_a_late_call_is_pointed_out():
    pytest.importorskip("gensim")
    done = run("from gensim.models import Word2Vec\n" + LIBRARY)
    assert done.stdout.split() == ["fastlm.compat.gensim.word2vec", "True"]
    assert done.stderr.count("__main__ has imported gensim's classes already") == 1
