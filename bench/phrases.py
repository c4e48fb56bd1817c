"""Learn phrases from a file with fastlm and with gensim in turns, and compare the pairs.

python bench/phrases.py corpus.txt
"""

import sys

import harness
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from gensim.models.word2vec import LineSentence

import fastlm


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--scoring", choices=["word2phrase", "npmi"], default="word2phrase")
    parser.add_argument("--connectors", action="store_true", help="allow English connector words")
    options = parser.parse_args()
    npmi = options.scoring == "npmi"
    settings = {
        "min_count": 5,
        "threshold": 0.5 if npmi else 10,
        "delimiter": " ",  # gensim would take a token that contains the delimiter for a pair
        "connector_words": ENGLISH_CONNECTOR_WORDS if options.connectors else frozenset(),
    }

    def ours() -> dict[str, float]:
        model = fastlm.Phrases(scoring=options.scoring, workers=options.workers, **settings)
        return model.fit(options.corpus).scores

    def theirs() -> dict[str, float]:
        # Without these two, gensim cuts long lines and prunes its counts.
        lines = LineSentence(options.corpus, max_sentence_length=sys.maxsize)
        scoring = "npmi" if npmi else "default"
        return Phrases(lines, scoring=scoring, max_vocab_size=2**62, **settings).export_phrases()

    harness.print_machine()
    runs = harness.alternate({"fastlm": ours, "gensim": theirs}, options.rounds)
    slowest = runs["gensim"].seconds
    harness.print_table(
        ["Side", "Seconds", "Speed", "Phrases"],
        (
            (name, f"{run.seconds:.2f}", f"{slowest / run.seconds:.1f}x", f"{len(run.result):,}")
            for name, run in runs.items()
        ),
    )
    if different := runs["fastlm"].result.keys() ^ runs["gensim"].result.keys():
        sys.exit(f"{len(different):,} pairs differ, such as {min(different)!r}.")
    print("The pairs are the same.")


if __name__ == "__main__":
    main()
