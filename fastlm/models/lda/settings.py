"""LDA's settings."""

from dataclasses import dataclass

from fastlm._base.settings import MAX_SEED, setting
from fastlm.text.vocab.settings import WordSettings

MAX_TOPICS = 2**16 - 1  # a token's topic takes 16 bits
# so that the full conditional stays within float32
MIN_PRIOR = 1e-6
MAX_PRIOR = 1e6


@dataclass(kw_only=True, eq=False)
class LdaSettings(WordSettings):
    topic_count: int = setting(20, "The number of topics.", low=1, high=MAX_TOPICS)
    sweeps: int = setting(1000, "The maximum number of Gibbs sweeps.", low=1, high=10**9)
    tolerance: float = setting(
        0.002,
        "Stop when 50 sweeps lower the loss by less than this many nats per token; 0 never stops "
        "early.",
    )
    starts: int | None = setting(
        None,
        "The number of random restarts. Training continues from the best.",
        low=1,
        if_none="up to 8 for small jobs",
    )
    alpha: float | None = setting(
        None, "The document-topic Dirichlet prior.", low=MIN_PRIOR, high=MAX_PRIOR, if_none="learnt"
    )
    beta: float | None = setting(
        None, "The topic-word Dirichlet prior.", low=MIN_PRIOR, high=MAX_PRIOR, if_none="learnt"
    )
    content_words: bool = setting(
        True,
        "With the words and chinese tokenisers, leave out function words, numbers, single "
        "characters, and the words that are in over a quarter of a large set of documents.",
    )
    seed: int = setting(
        1, "The random seed. With the same workers, a seed gives the same topics.", high=MAX_SEED
    )
