"""Node2Vec against PecanPy: the whole job from an edge list, and the classification of nodes.

    python bench/graphs.py --data FOLDER [--pecanpy PYTHON] [--large 10_000_000]

PecanPy needs NumPy 1, so it runs under the Python of another environment. Its time leaves out its
imports and Numba's compilation.
"""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import numpy as np

SPLITS = 5
MEAN_DEGREE = 20  # of the large graph
# PecanPy's fastest mode for each kind of walk. Numba compiles its walks anew in every call, so
# the time of that, on a triangle, is taken off.
PECANPY = """
import json, sys, time
import numba, numpy
from pecanpy import pecanpy

def job(path, p, q, workers):
    mode = pecanpy.FirstOrderUnweighted if p == q == 1 else pecanpy.SparseOTF
    start = time.perf_counter()
    graph = mode(p=p, q=q, workers=workers, random_state=1)
    graph.read_edg(path, weighted=False, directed=False)
    matrix = graph.embed()
    return time.perf_counter() - start, graph.nodes, matrix

edges, triangle, output, *settings = json.loads(sys.argv[1])
numba.set_num_threads(settings[-1])
job(triangle, *settings)
compiling = job(triangle, *settings)[0]
seconds, nodes, matrix = job(edges, *settings)
numpy.savez(output, seconds=seconds - compiling, nodes=nodes, matrix=matrix)
"""


def micro_f1(nodes: list[str], matrix: np.ndarray, labels_path: Path) -> float:
    """Fit logistic regression on half the nodes. A test node gets as many labels as it has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer

    labels = defaultdict(list)
    for node, label in map(str.split, labels_path.read_text("utf-8").splitlines()):
        labels[node].append(label)
    row_of = {node: row for row, node in enumerate(nodes)}
    labelled = sorted(labels.keys() & row_of.keys())
    features = matrix[[row_of[node] for node in labelled]]
    truth = MultiLabelBinarizer().fit_transform([labels[node] for node in labelled])
    scores = []
    for seed in range(SPLITS):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(truth)), 2)
        model = OneVsRestClassifier(LogisticRegression()).fit(features[train], truth[train])
        ranks = np.argsort(np.argsort(-model.predict_proba(features[test]), axis=1), axis=1)
        predicted = ranks < truth[test].sum(axis=1, keepdims=True)
        scores.append((predicted & truth[test]).sum() / truth[test].sum())
    return float(np.mean(scores))


def run_fastlm(edges: Path, is_classic: bool, settings: dict[str, Any]) -> harness.Measured:
    from fastlm import Node2Vec

    model = (Node2Vec.classic if is_classic else Node2Vec)(**settings)
    run = harness.timed(lambda: model.fit(edges).vectors)
    return run._replace(result=(list(run.result.vocabulary), run.result.matrix))


def run_pecanpy(python: Path, edges: Path, settings: dict[str, Any]) -> harness.Measured:
    with tempfile.TemporaryDirectory() as folder:
        triangle = Path(folder, "triangle.edg")
        triangle.write_text("1\t2\n2\t3\n3\t1\n")
        output = Path(folder, "result.npz")
        arguments = [*map(str, (edges, triangle, output)), *settings.values()]
        subprocess.run([python, "-c", PECANPY, json.dumps(arguments)], check=True)
        with np.load(output) as saved:
            result = saved["nodes"].tolist(), saved["matrix"]
            return harness.Measured(result, float(saved["seconds"]), 0)


def compare(args: Any, graph: str, p: float, q: float) -> Iterator[list[object]]:
    edges = args.data / "graphs" / f"{graph}.edg"
    settings = {"p": p, "q": q, "workers": args.workers}
    runs = {"PecanPy": run_pecanpy(args.pecanpy, edges, settings)} if args.pecanpy else {}
    for name, is_classic in (("fastlm", True), ("fastlm, own defaults", False)):
        turns = [
            harness.in_fresh_process(run_fastlm, edges, is_classic, settings)
            for _ in range(args.rounds)
        ]
        runs[name] = sorted(turns, key=lambda run: run.seconds)[args.rounds // 2]
    for name, run in runs.items():
        ratio = f"{runs['PecanPy'].seconds / run.seconds:.1f}x" if args.pecanpy else ""
        score = micro_f1(*run.result, edges.with_suffix(".labels.tsv"))
        yield [graph, f"{p:g}, {q:g}", name, f"{run.seconds:.2f}", ratio, f"{score:.3f}"]


def measure_large(edges: Path, settings: dict[str, Any]) -> list[object]:
    from fastlm import Node2Vec

    model = Node2Vec(**settings)
    run = harness.timed(lambda: len(model.fit(edges).vectors))
    tokens = model.history[0].tokens
    return [f"{run.result:,}", f"{tokens:,}", f"{run.seconds:.1f}", f"{run.peak_mb:,.0f}"]


def large_graph(args: Any) -> list[object]:
    """Train on random weighted edges. The walks' number and length do not change the memory."""
    random = np.random.default_rng(0)
    node_count = 2 * args.large // MEAN_DEGREE
    settings = {"p": 0.25, "q": 4, "workers": args.workers}
    settings |= {"walk_count": 1, "walk_length": args.large_walk_length}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        with path.open("w") as file:
            for _ in range(10):
                block = random.integers(1, [node_count, node_count, 10], (args.large // 10, 3))
                file.write("%d %d %d\n" * len(block) % tuple(block.ravel().tolist()))
        return [f"{args.large:,}", *harness.in_fresh_process(measure_large, path, settings)]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--graphs", nargs="*", default=["BlogCatalog", "PPI"])
    parser.add_argument("--pecanpy", type=Path, help="a Python that has PecanPy")
    parser.add_argument("--large", type=int, help="also train on so many random edges")
    parser.add_argument("--large-walk-length", type=int, default=10)
    args = parser.parse_args()
    harness.print_machine()
    jobs = [(graph, 1, 1) for graph in args.graphs] + [(g, 0.25, 4) for g in args.graphs[:1]]
    header = ["Graph", "p, q", "Side", "Seconds", "Speed", "Micro-F1"]
    harness.print_table(header, (row for job in jobs for row in compare(args, *job)))
    if args.large:
        harness.print_table(["Edges", "Nodes", "Tokens", "Seconds", "Peak MB"], [large_graph(args)])


if __name__ == "__main__":
    main()
