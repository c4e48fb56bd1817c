"""Scores settings on each half of the evaluation sets: choose on one, and confirm on the other.

python bench/defaults.py CORPUS --data DATA cbow "learning_rate=0.1,sample=1e-4" "" classic
"""

import ast
import statistics
import tempfile
from pathlib import Path

import harness

import fastlm
from fastlm.evaluate import evaluate_analogies, evaluate_similarities


def write_half(path: Path, half: int, folder: Path) -> Path:
    """Take every other item, so that both halves cover every section."""
    lines = path.read_text("utf-8").splitlines(keepends=True)
    target = folder / f"{half}-{path.name}"
    target.write_text("".join(x for i, x in enumerate(lines) if x[0] == ":" or i % 2 == half))
    return target


def make_model(name: str, text: str, workers: int):
    pairs = (item.partition("=") for item in text.split(",") if "=" in item)
    settings = {key: ast.literal_eval(value) for key, _, value in pairs} | {"workers": workers}
    if name == "glove":
        return fastlm.GloVe(**settings)
    make = fastlm.Word2Vec.classic if "classic" in text else fastlm.Word2Vec
    return make(architecture=name, **settings)


def score(vectors, questions: Path, pair_sets: list[Path]) -> str:
    accuracy = evaluate_analogies(vectors, questions, restrict_vocab=30_000).accuracy
    rho = statistics.mean(evaluate_similarities(vectors, path).spearman for path in pair_sets)
    return f"{100 * accuracy:.1f}, {rho:.3f}"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("model", choices=["skipgram", "cbow", "glove"])
    parser.add_argument("settings", nargs="+", help="name=value,... and maybe the word classic")
    parser.add_argument("--language", choices=harness.SETS, default="en")
    parser.add_argument("--recipes", action="store_true", help="try each `combine` and `center`")
    options = parser.parse_args()
    corpus = fastlm.Corpus(options.corpus)
    questions, pair_sets = harness.SETS[options.language]

    def rows(halves):
        for text in options.settings:
            run = harness.timed(make_model(options.model, text, options.workers).fit, corpus)
            recipes = [{}]
            if options.recipes:
                combines = ["input"] if "hierarchical" in text else ["input", "sum"]
                recipes = [{"combine": c, "center": m} for c in combines for m in (False, True)]
            for recipe in recipes:
                vectors = run.result.set_params(**recipe).vectors
                scores = [score(vectors, *half) for half in halves]
                yield f"{options.model} {text}", recipe or "", f"{run.seconds:.1f}", *scores

    with tempfile.TemporaryDirectory() as folder:
        halves = [
            (
                write_half(options.data / "analogy" / questions, half, Path(folder)),
                [
                    write_half(options.data / "similarity" / s, half, Path(folder))
                    for s in pair_sets
                ],
            )
            for half in (0, 1)
        ]
        header = ["model", "vectors", "seconds", "first half: analogy, rho", "second half"]
        harness.print_table(header, rows(halves))


if __name__ == "__main__":
    main()
