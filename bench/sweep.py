"""Quality beside gensim on made-up data with known groups, in shapes that strain the kernel.

A score is the share of each word's five neighbours that are in its group. Workers are simulated,
and gensim runs on one thread. Beside gensim's 5 negatives, fastlm's defaults have their own number.

python bench/sweep.py --simulated 1 2 3 16
"""

from itertools import product

import harness
import numpy as np
from simulation import simulate

import fastlm

GROUPS, SIZE = 20, 32
DATA = [  # kind, words, the exponent of their frequencies, the share of one padding token
    ("text", 400, 1.0, 0.0),
    ("text", 400, 1.0, 0.8),
    ("text", 4000, 1.0, 0.0),
    ("text", 4000, 1.5, 0.0),
    ("baskets", 2000, 0.0, 0.0),
    ("baskets", 2000, 1.0, 0.0),
    ("walks", 400, 0.0, 0.0),
    ("walks", 1600, 0.0, 0.0),
    ("walks", 4000, 0.0, 0.0),
    ("walks", 4000, 0.7, 0.0),
]


def make_data(kind: str, words: int, skew: float, padding: float, tokens: int) -> np.ndarray:
    """Return a row for each sentence. Word w is in the group w % GROUPS, and -1 is padding."""
    random, length = np.random.default_rng(0), {"text": 12, "baskets": 4, "walks": 20}[kind]
    probabilities = np.arange(1.0, words // GROUPS + 1) ** -skew

    def near(groups: np.ndarray, count: int, strays: float) -> np.ndarray:
        shape = len(groups), count
        groups = np.where(
            random.random(shape) < strays, random.integers(GROUPS, size=shape), groups
        )
        return (
            random.choice(len(probabilities), shape, p=probabilities / probabilities.sum()) * GROUPS
            + groups
        )

    if kind == "walks":
        edges = near(np.arange(words)[:, None] % GROUPS, 10, 0.5)
        steps = [random.integers(words, size=tokens // length)]
        while len(steps) < length:
            steps.append(edges[steps[-1], random.integers(10, size=len(steps[0]))])
        return np.column_stack(steps)
    rows = near(
        random.integers(GROUPS, size=(tokens // length, 1)), length, 0.6 if length > 4 else 0.4
    )
    return np.where(random.random(rows.shape) < padding, -1, rows)


def purity(vectors: fastlm.WordVectors) -> str:
    vectors = vectors.subset(word for word in vectors if int(word) >= 0)
    found = zip(vectors.words, vectors.most_similar_batch(vectors.words, topn=5), strict=True)
    return f"{np.mean([(int(w) - int(n)) % GROUPS == 0 for w, hits in found for n, _ in hits]):.2f}"


def of_gensim(data: np.ndarray, architecture: str, negative: int) -> str:
    from gensim.models import Word2Vec

    sentences, sg = data.astype(str).tolist(), int(architecture == "skipgram")
    learnt = Word2Vec(sentences, vector_size=SIZE, sg=sg, negative=negative, workers=1).wv
    return purity(fastlm.WordVectors(learnt.index_to_key, learnt.vectors))


def of_fastlm(make, corpus: fastlm.Corpus, **settings) -> str:
    simulate(model := make(vector_size=SIZE, **settings), corpus)
    return purity(model.vectors) if abs(model.input_weights).max() < 100 else "diverged"


def rows(options):
    for shape, architecture, negative in product(DATA, ("skipgram", "cbow"), options.negatives):
        data = make_data(*shape, options.tokens)
        corpus, settings = fastlm.Corpus(data), {"architecture": architecture, "negative": negative}
        own = settings if negative != 5 else {"architecture": architecture}
        ours = (
            " ".join(of_fastlm(make, corpus, workers=n, **given) for n in options.simulated)
            for make, given in ((fastlm.Word2Vec.classic, settings), (fastlm.Word2Vec, own))
        )
        peer = "-" if options.no_gensim else of_gensim(data, architecture, negative)
        yield ", ".join(map(str, shape)), architecture, negative, peer, *ours


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--simulated", nargs="+", type=int, default=[1, 2, 3, 16])
    parser.add_argument("--negatives", nargs="+", type=int, default=[5, 25])
    parser.add_argument("--tokens", type=int, default=160_000)
    parser.add_argument("--no-gensim", action="store_true")
    options = parser.parse_args()
    header = ["Kind, words, skew, padding", "Mode", "Negatives", "gensim", "`classic`", "Defaults"]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
