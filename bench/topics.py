"""The usual gensim script of topic modelling, step by step, on gensim and on fastlm.compat.

    python bench/topics.py --data DATA

It reads labelled/20ng.train.txt.xz. Both sides run the same function in a process of their own,
ours with gensim hidden, and leave out the same stop words. Without pyLDAvis, that step is only the
calls that it makes to gensim. A second table has the four coherences of the same topics.
"""

import lzma
import sys
import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

import harness

MEASURES = "c_v", "u_mass", "c_uci", "c_npmi"
QUERIES = 100
PLOT = "pyLDAvis"


def import_gensim(side: str) -> Any:
    if side == "fastlm":
        import fastlm.compat

        sys.modules["gensim"] = None
        fastlm.compat.replace_gensim()
    import gensim

    return gensim


def script(side: str, posts: list[str], stop_words: frozenset[str], args: Any) -> dict[str, Any]:
    gensim = import_gensim(side)
    models = gensim.models
    if find_spec("pyLDAvis"):
        import pyLDAvis.gensim_models
    seconds = {}
    clock = time.process_time if args.cpu_time else time.perf_counter
    start = clock()

    def done(step: str) -> None:
        nonlocal start
        seconds[step] = clock() - start
        start = clock()

    split = str.split if args.at_spaces else gensim.utils.simple_preprocess
    texts = [[word for word in split(post) if word not in stop_words] for post in posts]
    done("preprocess")
    phrases = models.Phrases(texts, min_count=5, threshold=100).freeze()
    texts = [phrases[text] for text in texts]
    done("phrases")
    words = gensim.corpora.Dictionary(texts)
    done("Dictionary")
    words.filter_extremes(no_below=5, no_above=0.5)
    done("filter_extremes")
    bags = [words.doc2bow(text) for text in texts]
    done("doc2bow")
    tfidf = models.TfidfModel(bags)
    weighted = list(tfidf[bags])
    done("TF-IDF")
    options = {"num_topics": args.topics, "passes": args.passes, "random_state": args.seed}
    lda = models.LdaModel(bags, id2word=words, **options)
    lda.print_topics()
    done(f"LDA, {args.topics} topics, passes={args.passes}")
    c_v = models.CoherenceModel(lda, texts=texts, dictionary=words).get_coherence()
    done("coherence c_v")
    if find_spec("pyLDAvis"):
        pyLDAvis.gensim_models.prepare(lda, bags, words, n_jobs=1)
        done(PLOT)
    else:
        gensim.matutils.corpus2csc(bags, num_terms=len(words))
        lda.inference(bags)
        lda.state.get_lambda()
        done("pyLDAvis's calls")
    by_topics = gensim.similarities.MatrixSimilarity(lda[bags], num_features=args.topics)
    by_words = gensim.similarities.SparseMatrixSimilarity(weighted, num_features=len(words))
    for bag in bags[:QUERIES]:
        by_topics[lda[bag]]
        by_words[tfidf[bag]]
    done(f"two indexes, {QUERIES} queries")
    topics = [[word for word, _ in lda.show_topic(topic, 20)] for topic in range(args.topics)]
    return {"seconds": seconds, "c_v": c_v, "topics": topics, "texts": texts}


def coherences(side: str, topics: list[Any], texts: list[Any], args: Any) -> dict[str, Any]:
    gensim = import_gensim(side)
    words = gensim.corpora.Dictionary(texts)
    data = {"texts": texts, "corpus": [words.doc2bow(text) for text in texts], "dictionary": words}
    clock = time.process_time if args.cpu_time else time.perf_counter
    results = {}
    for measure in args.measures:
        start = clock()
        scorer = gensim.models.CoherenceModel(
            topics=topics, coherence=measure, processes=args.workers, **data
        )
        scores = scorer.get_coherence_per_topic()
        results[measure] = clock() - start, scores
    return results


def times(theirs: float, ours: float) -> list[str]:
    return [f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / max(ours, 1e-9):.1f}x"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--passes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="take every nth post")
    parser.add_argument("--at-spaces", action="store_true", help="split there, keeping digits")
    parser.add_argument("--measures", nargs="*", default=MEASURES, choices=MEASURES)
    parser.add_argument("--cpu-time", action="store_true", help="with --workers 1, when busy")
    args = parser.parse_args()
    from fastlm.compat import parsing

    with lzma.open(args.data / "labelled/20ng.train.txt.xz", "rt", encoding="utf-8") as file:
        posts = [line.partition(" ")[2] for line in file][:: args.every]
    with redirect_stdout(sys.stderr):
        harness.print_machine()
    sides = "gensim", "fastlm"
    theirs, ours = (
        harness.in_fresh_process(script, side, posts, parsing.STOPWORDS, args) for side in sides
    )
    rows = [[step, *times(theirs["seconds"][step], x)] for step, x in ours["seconds"].items()]
    totals = [sum(run["seconds"].values()) for run in (theirs, ours)]
    rows.append(["all", *times(*totals)])
    if PLOT in ours["seconds"]:  # most of whose time is its own code, on either side
        rest = totals[0] - theirs["seconds"][PLOT], totals[1] - ours["seconds"][PLOT]
        rows.append([f"all but {PLOT}", *times(*rest)])
    rows.append(["c_v of the topics", f"{theirs['c_v']:.3f}", f"{ours['c_v']:.3f}", ""])
    harness.print_table([f"{len(posts):,} posts", "gensim, s", "fastlm, s", "Speed"], rows)
    data = ours["topics"], ours["texts"], args
    theirs, ours = (harness.in_fresh_process(coherences, side, *data) for side in sides)
    rows = []
    for measure, (seconds, scores) in ours.items():
        gap = max(abs(a - b) for a, b in zip(scores, theirs[measure][1], strict=True))
        rows.append([measure, *times(theirs[measure][0], seconds), f"{gap:.0e}"])
    harness.print_table(["Coherence", "gensim, s", "fastlm, s", "Speed", "Largest gap"], rows)


if __name__ == "__main__":
    main()
