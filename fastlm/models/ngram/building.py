"""From a corpus to a trie, within a budget."""

from functools import partial

from fastlm._base.progress import progress_bar
from fastlm.models.ngram.counting import count_orders
from fastlm.models.ngram.sentences import MARKS, Sentences
from fastlm.models.ngram.smoothing import Discounts, Smoother
from fastlm.models.ngram.trie import Trie
from fastlm.models.ngram.workspace import Workspace
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.vocab.vocabulary import Vocabulary

# The most that the long arrays take for each token, as they do if no n-gram repeats.
_SORTING_BYTES = 80
_BYTES_AN_ORDER = 40


def build(
    corpus: Corpus,
    words: Vocabulary,
    order: int,
    k: float | None,
    resources: Resources,
    progress: bool,
) -> tuple[Trie, list[Discounts | None]]:
    """Add `k` to each count, or without one smooth by Kneser-Ney and return its discounts too."""
    sentences, tokens = Sentences(corpus, corpus.vocabulary.ids_in(words)), corpus.token_count
    size = sentences.most_tokens(slice(0, tokens))
    with (
        Workspace(size, _SORTING_BYTES + _BYTES_AN_ORDER * order, resources) as workspace,
        progress_bar("counting", total=2 * order * tokens, unit="n-grams", show=progress) as bar,
    ):
        step_done = partial(bar.update, tokens)
        orders = count_orders(sentences, len(MARKS) + len(words), order, workspace, step_done)
        smoother = Smoother(orders, workspace, step_done)
        return smoother.kneser_ney() if k is None else (smoother.add_k(k), [])
