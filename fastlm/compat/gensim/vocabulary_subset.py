"""Takes words out of a model's state, for scripts that cut `wv` down and then save the model."""

from dataclasses import replace
from typing import Any

from fastlm._base.arrays import Int64s
from fastlm.compat.gensim.trees import prune_tree
from fastlm.models.fasttext.conversion import with_every_bucket
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.state import EmbeddingState


def subset_state(state: EmbeddingState[Any], kept: Int64s) -> EmbeddingState[Any]:
    """Return a copy that has only the words with these ids."""
    old: Any = state.weights
    words = state.vocabulary.take(kept)
    has_subwords = isinstance(old, SubwordWeights)
    if has_subwords:
        layout = old.layout._replace(words=words, word_rows=old.layout.word_rows[kept])
    else:
        layout = old.make_layout(state.settings, words, old.layout)
    weights = type(old)(state.settings, layout)
    tree = None
    if old.has_tree or old.nodes is not None:
        tree, nodes = prune_tree(state.tree or huffman_paths(state.vocabulary.counts), kept)
    for name, part in weights.parts().items():
        source = old.parts()[name]
        if name == "node_weights" or (name == "output_weights" and old.has_tree):
            part[:] = source[nodes]
        elif name == "output_weights" or (name == "input_weights" and not has_subwords):
            part[:] = source[kept]
        else:
            part[:] = source
    lexicon = state.lexicon._replace(vocabulary=words)
    frozen = FrozenRows.none(len(words), weights.size)
    new = replace(state, lexicon=lexicon, weights=weights, frozen=frozen, locks=None, tree=tree)
    return with_every_bucket(new) if has_subwords else new  # which keeps the lost words' n-grams
