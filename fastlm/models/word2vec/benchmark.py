"""The benchmark of `fastlm info --benchmark`: how Word2Vec scales with threads on this machine."""

import time
from collections.abc import Iterator

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm.models.word2vec.job import Chunk, Word2VecJob
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, count_ids
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import WorkerPool, epoch_random

MODES = {
    "skipgram": ("skipgram", "negative"),
    "cbow": ("cbow", "negative"),
    "skipgram_tree": ("skipgram", "hierarchical"),
    "cbow_tree": ("cbow", "hierarchical"),
}
WORDS, TOKENS, SENTENCE_LENGTH = 70_000, 16_000_000, 80  # of the synthetic corpus
SECONDS = 0.7  # for each mode and number of threads


def thread_counts(cores: int) -> list[int]:
    return [*(2**power for power in range((cores - 1).bit_length())), cores]


def synthetic_corpus() -> Corpus:
    """Draw words by Zipf's law, so that threads contend for hot rows as they do on real text."""
    draws = np.random.default_rng(0).random(TOKENS, np.float32)
    ids: Int32s = (np.float32(WORDS + 1) ** draws).astype(np.int32).clip(1, WORDS) - 1
    words = Vocabulary.of(range(WORDS), count_ids(ids, WORDS))
    offsets = np.arange(0, TOKENS + 1, SENTENCE_LENGTH, dtype=np.int64)
    return Corpus._of_encoded(Encoded(ids, offsets, words), Tokenizer.of(None))


def measure(corpus: Corpus, threads: int) -> dict[str, float]:
    """Return each mode's tokens a second, at gensim's default settings."""
    return {name: _speed(corpus, *mode, threads) for name, mode in MODES.items()}


def _speed(corpus: Corpus, architecture: str, objective: str, threads: int) -> float:
    # So many epochs that threads copy hot rows, as in a long run.
    model = Word2Vec.classic(architecture=architecture, objective=objective, epochs=100)
    job = Word2VecJob(model.set_params(workers=threads)._new_state(corpus), corpus)
    workers = WorkerPool(job)

    def chunks(seconds: float) -> Iterator[Chunk]:
        deadline = time.perf_counter() + seconds
        for epoch in range(model.epochs):
            for chunk in job.chunks(epoch_random(1, epoch), (0, 0)):
                yield chunk
                if time.perf_counter() > deadline:
                    return

    workers.run(chunks(SECONDS / 8))  # warm up: touch the weights' pages, and make the workers
    started = time.perf_counter()
    return workers.run(chunks(SECONDS)).tokens / (time.perf_counter() - started)
