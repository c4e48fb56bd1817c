"""The coherence of any list of topics, whatever made them."""

from collections.abc import Iterable

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.models.lda.coherence import confirmations, window_size
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Word


def topic_coherence(
    topics: Iterable[Iterable[Word | tuple[Word, float]]],
    source: Source,
    *,
    measure: str = "c_v",
    window: int | None = None,
    tokenizer: TokenizerLike | None = None,
    workers: int = -1,
) -> Float64s:
    """Score topics by how often their words occur together in reference texts.

    Args:
        topics: each one's words, the likeliest first, or pairs of a word and its weight. Words
            that no text has are left out.
        source: a `Corpus`, or anything that one is made from.
        measure: "c_v", "c_uci" or "c_npmi", by sliding windows; "u_mass" or "npmi", by documents.
        window: the tokens in a window. The default is 110 for "c_v", and else 10.
        tokenizer: how texts are split. The default is "words", as for `LDA`.
        workers: the number of threads, or -1 for all cores.

    Returns:
        The coherence of each topic. Higher is better.

    Raises:
        InputError: if there is no topic, or the texts have fewer than two words of one.
        SettingError: if `measure` is unknown, or takes no `window`.
    """
    size = window_size(measure, window)
    corpus = Corpus.of(source, tokenizer=tokenizer or default_tokenizer.WORDS, workers=workers)
    lexicon = Lexicon(corpus.vocabulary, corpus.tokenizer)
    known = []
    for number, topic in enumerate(topics):
        if isinstance(topic, str) or not np.iterable(topic):
            raise WrongTypeError(f"a topic must be a list of words, not {topic!r:.40}")
        words = (entry[0] if isinstance(entry, tuple | list) else entry for entry in topic)
        known.append([id for id in map(lexicon.find, words) if id is not None])
        if len(known[-1]) < 2:
            raise InputError(
                f"the texts have fewer than two words of topic {number}: give more text, and the "
                "`tokenizer` that made the topics' words"
            )
    if not known:
        raise InputError("`topics` is empty")
    scores = confirmations(known, corpus.ids, corpus.offsets, measure, size, workers)
    return np.array([topic.mean() for topic in scores])
