"""Scores settings beside gensim's defaults, with questions of inflection apart.

python bench/defaults.py CORPUS.txt --data DATA skipgram gensim classic "" "sample=1e-4,negative=5"
"""

import ast
import statistics
import tempfile
from pathlib import Path

import harness
import inflections

import fastlm
from fastlm.evaluate import evaluate_analogies, evaluate_similarities

# The sections of inflection in each language's set, by how their names start.
KINDS = {"en": ["gram"], "de": ["nouns", "adjectives", "verbs"], "zh": []}


def train(options, text: str) -> list[tuple[str, fastlm.WordVectors]]:
    """Return the vectors of each recipe that is asked for."""
    if text == "gensim":
        from gensim.models import Word2Vec

        sg = int(options.model == "skipgram")
        learnt = Word2Vec(corpus_file=options.corpus, sg=sg, workers=options.workers).wv
        return [("", fastlm.WordVectors(learnt.index_to_key, learnt.vectors))]
    if text.endswith(".bin"):
        return [("", fastlm.WordVectors.load(text))]
    pairs = (item.partition("=") for item in text.split(",") if "=" in item)
    settings = {key: ast.literal_eval(value) for key, _, value in pairs}
    if options.model == "glove":
        model = fastlm.GloVe(**settings)
    else:
        make = fastlm.Word2Vec.classic if "classic" in text else fastlm.Word2Vec
        model = make(architecture=options.model, **settings)
    model.set_params(workers=options.workers).fit(options.corpus)
    combines = ["input"] if "hierarchical" in text else ["input", "sum", "aligned"]
    recipes = [{"combine": c, "center": m} for c in combines for m in (False, True)]
    return [
        (str(r or ""), model.set_params(**r).vectors)
        for r in (recipes if options.recipes else [{}])
    ]


def scores(vectors, options, own_questions: Path) -> list[str]:
    questions, pair_sets = harness.SETS[options.language]
    whole = evaluate_analogies(vectors, options.data / "analogy" / questions, restrict_vocab=30_000)
    kinds = [[s for s in whole.sections if s.name.startswith(k)] for k in KINDS[options.language]]
    if options.language == "en":
        kinds.append([evaluate_analogies(vectors, own_questions, restrict_vocab=30_000)])
    shares = (sum(s.correct for s in k) / sum(s.covered for s in k) for k in [[whole], *kinds])
    paths = (options.data / "similarity" / name for name in pair_sets)
    rho = statistics.mean(evaluate_similarities(vectors, path).spearman for path in paths)
    return [*(f"{100 * share:.1f}" for share in shares), f"{rho:.3f}"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("model", choices=["skipgram", "cbow", "glove"])
    parser.add_argument(
        "settings", nargs="+", help="name=value,... with or without classic; gensim; or a .bin file"
    )
    parser.add_argument("--language", choices=harness.SETS, default="en")
    parser.add_argument("--recipes", action="store_true", help="try each `combine` and `center`")
    options = parser.parse_args()
    kinds = KINDS[options.language] + ["generated"] * (options.language == "en")
    with tempfile.TemporaryDirectory() as folder:
        own_questions = inflections.write_questions(Path(folder, "questions.txt"))
        rows = (
            [
                f"{options.model}, {text or 'defaults'} {recipe}".strip(),
                *scores(vectors, options, own_questions),
            ]
            for text in options.settings
            for recipe, vectors in train(options, text)
        )
        harness.print_table(["Model", "Analogy", *map(str.title, kinds), "Rho"], rows)


if __name__ == "__main__":
    main()
