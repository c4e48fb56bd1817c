"""Times published packages, unmodified, on gensim and after `replace_gensim`.

    pip install --no-deps node2vec karateclub
    pip install networkx python-louvain pygsp python-Levenshtein pandas six

Both embed a graph with planted communities, and the quality is how often a logistic regression on
the vectors names a node's community, in five folds.
"""

import random
import statistics
import time
from typing import Any

import numpy as np
from harness import in_fresh_process, parser, print_machine, print_table, timed
from joblib.externals.loky import get_reusable_executor

COMMUNITY, INSIDE, OUTSIDE = 100, 5, 5  # nodes in each; a node's edges within it, and to others


def node2vec(graph: Any, workers: int) -> Any:
    """10 walks of 80 steps from each node. Its README's `batch_words=4` could only slow gensim."""
    from node2vec import Node2Vec

    walker = Node2Vec(graph, dimensions=64, workers=workers, quiet=True, seed=1)
    model = walker.fit(window=10, min_count=1)
    return model.wv[list(map(str, range(len(graph))))]


def karateclub(graph: Any, workers: int) -> Any:
    """DeepWalk, which trains the tree and negatives together, for 5 epochs."""
    from karateclub import DeepWalk

    model = DeepWalk(epochs=5, workers=workers)
    model.fit(graph)
    return model.get_embedding()


PACKAGES = {"node2vec": node2vec, "karateclub": karateclub}


def run(package: str, replaced: bool, communities: int, workers: int) -> tuple[float, ...]:
    """Return the seconds of the whole job and of its training, and the accuracy."""
    if replaced:
        from fastlm.compat import replace_gensim

        replace_gensim()
    import networkx
    from gensim.models import Word2Vec
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    __import__(package)
    assert Word2Vec.__module__.startswith("fastlm") == replaced
    construct, training = Word2Vec.__init__, []

    def clocked(*arguments: Any, **options: Any) -> None:
        start = time.perf_counter()
        construct(*arguments, **options)
        training.append(time.perf_counter() - start)

    Word2Vec.__init__ = clocked
    probabilities = INSIDE / COMMUNITY, OUTSIDE / (COMMUNITY * (communities - 1))
    graph = networkx.planted_partition_graph(communities, COMMUNITY, *probabilities, seed=1)
    random.seed(1)
    vectors, seconds, _ = timed(PACKAGES[package], graph, workers)
    get_reusable_executor().shutdown()  # or node2vec's idle processes would delay the exit
    labels = np.arange(len(graph)) // COMMUNITY
    accuracy = cross_val_score(LogisticRegression(max_iter=1000), vectors, labels).mean()
    return seconds, sum(training), accuracy


def main() -> None:
    command = parser(__doc__)
    command.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    command.add_argument("--communities", type=int, default=20, help=f"of {COMMUNITY} nodes each")
    options = command.parse_args()

    def row(package: str) -> list[str]:
        size = options.communities, options.workers
        rounds = [
            [in_fresh_process(run, package, replaced, *size) for replaced in (False, True)]
            for _ in range(options.rounds)
        ]
        theirs, ours = (
            list(map(statistics.median, zip(*side, strict=True)))
            for side in zip(*rounds, strict=True)
        )
        times = [f"{theirs[n]:.1f} | {ours[n]:.1f} | {theirs[n] / ours[n]:.1f}x" for n in (1, 0)]
        return [package, *times, f"{theirs[2]:.3f} | {ours[2]:.3f}"]

    print_machine()
    header = ["Package", "Training, s: gensim", "fastlm", "Speed", "Whole job, s: gensim"]
    header += ["fastlm", "Speed", "Accuracy: gensim", "fastlm"]
    print_table(header, map(row, options.packages))


if __name__ == "__main__":
    main()
