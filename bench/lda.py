"""LDA on 20 Newsgroups against tomotopy, topica, gensim and scikit-learn, and its growth.

Every side starts from the same lists of tokens: the training posts without stop words, and without
words in under 10 posts or over a fifth of them. Its time runs until it has the topics and each
post's shares of them. NPMI is that of each topic's first ten words, by the posts that hold them.
NMI is the normalised mutual information of a post's newsgroup and its largest topic.
"""

import lzma
from functools import partial
from itertools import combinations

import harness
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

import fastlm

TERMS = {"tokenizer": "words", "stop_words": "english", "min_df": 10, "max_df": 0.2}
TOP = 10


def read_posts(data):
    with lzma.open(data / "labelled/20ng.train.txt.xz", "rt", encoding="utf-8") as lines:
        labels, texts = zip(*(line.split(" ", 1) for line in lines), strict=True)
    corpus = fastlm.Corpus(texts, tokenizer="words")
    kept = set(fastlm.BagOfWords(**TERMS).fit(corpus).vocabulary)
    posts = [[word for word in post if word in kept] for post in corpus]
    return zip(*(pair for pair in zip(posts, labels, strict=True) if pair[0]), strict=True)


def sweeps_of(model):
    return sum(epoch.tokens for epoch in model.history) // model.vocabulary.counts.sum()


def by_fastlm(posts, topics, workers, seed):
    model = fastlm.LDA(topic_count=topics, workers=workers, seed=seed)
    shares = model.fit_transform(posts)
    return model.vocabulary.words, model.topic_words, shares, sweeps_of(model)


def by_tomotopy(posts, topics, workers, seed, sweeps=500):
    import tomotopy

    model = tomotopy.LDAModel(k=topics, seed=seed)
    for post in posts:
        model.add_doc(post)
    model.train(sweeps, workers=workers)
    table = np.array([model.get_topic_word_dist(topic) for topic in range(topics)])
    shares = np.array([post.get_topic_dist() for post in model.docs])
    return list(model.used_vocabs), table, shares, sweeps


def by_topica(posts, topics, workers, seed, sweeps=500, sampler="sparse"):
    """It keeps the last sample, as tomotopy does, and no trace or draws that would cost time."""
    import topica

    model = topica.LDA(topics, seed=seed, num_threads=workers, sampler=sampler)
    lean = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False, "check_every": 0}
    model.fit(list(posts), iters=sweeps, progress=False, **lean)
    return list(model.vocabulary), model.topic_word, model.doc_topic, sweeps


def by_gensim(posts, topics, workers, seed, passes=10):
    from gensim.corpora import Dictionary
    from gensim.models import LdaMulticore

    words = Dictionary(posts)
    bags = list(map(words.doc2bow, posts))
    model = LdaMulticore(bags, topics, words, workers=workers, passes=passes, random_state=seed)
    return (
        [words[i] for i in range(len(words))],
        model.get_topics(),
        model.inference(bags)[0],
        passes,
    )


def by_sklearn(posts, topics, workers, seed):
    from sklearn.decomposition import LatentDirichletAllocation

    counter = CountVectorizer(analyzer=list)
    model = LatentDirichletAllocation(topics, n_jobs=workers, random_state=seed)
    shares = model.fit_transform(counter.fit_transform(posts))
    return counter.get_feature_names_out(), model.components_, shares, model.n_iter_


PEERS = {
    "tomotopy": by_tomotopy,
    "topica": by_topica,
    "topica-warp": partial(by_topica, sampler="warp"),
    "gensim": by_gensim,
    "scikit-learn": by_sklearn,
}


def scorer(posts, labels):
    """Return what scores every side. It uses none of their code."""
    holders = {}
    for number, post in enumerate(posts):
        for word in post:
            holders.setdefault(word, set()).add(number)

    def npmi(one, other):
        both = len(one & other) / len(posts)
        return np.log(len(one) * len(other) / len(posts) ** 2) / np.log(both) - 1 if both else -1

    def score(words, table, shares):
        tops = [[holders[words[i]] for i in np.argsort(-row)[:TOP]] for row in table]
        coherence = np.mean([npmi(*pair) for top in tops for pair in combinations(top, 2)])
        return coherence, normalized_mutual_info_score(labels, shares.argmax(axis=1))

    return score


def compare(sides, posts, score, topics, options):
    """Yield each side's means over the rounds, each of which has another seed."""
    ours = None
    for name, side in sides.items():
        figures = []
        for seed in range(1, options.rounds + 1):
            run = harness.timed(side, posts, topics, options.workers, seed)
            figures.append((run.seconds, run.result[3], *score(*run.result[:3])))
        seconds, passes, npmi, nmi = np.mean(figures, axis=0)
        ours = ours or seconds
        times = f"{seconds:.1f}", f"{seconds / ours:.1f}x"
        yield name, topics, f"{passes:.0f}", *times, f"{npmi:.3f}", f"{nmi:.3f}"


def fit_share(path, share, workers):
    with open(path, encoding="utf-8") as file:
        lines = file.readlines()[::share]
    model = fastlm.LDA(topic_count=50, workers=workers, **TERMS)
    run = harness.timed(model.fit, lines)
    tokens, sweeps = model.vocabulary.counts.sum(), sweeps_of(model)
    each = f"{1e9 * run.seconds / tokens / sweeps:.1f}"
    return f"1/{share}", f"{tokens:,}", sweeps, f"{run.seconds:.1f}", each, f"{run.peak_mb:.0f}"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[*PEERS], help="at 50 topics")
    parser.add_argument("--many", type=int, default=500, help="topics of a second run; 0 for none")
    parser.add_argument("--many-tomotopy", action="store_true", help="let it join that run")
    parser.add_argument("--growth", metavar="CORPUS", help="fit a quarter, half and all its lines")
    options = parser.parse_args()
    if not (options.data or options.growth):
        parser.error("give --data, --growth or both")
    harness.print_machine()
    if options.data:
        posts, labels = read_posts(options.data)
        run = partial(compare, posts=posts, score=scorer(posts, labels), options=options)
        header = ["Side", "Topics", "Passes", "Seconds", "Times fastlm's", "NPMI", "NMI"]
        for topics, peers in (
            (50, options.peers),
            (options.many, ["tomotopy"] * options.many_tomotopy),
        ):
            sides = {"fastlm": by_fastlm} | {name: PEERS[name] for name in peers}
            if topics:
                harness.print_table(header, run(sides, topics=topics))
    if options.growth:
        header = ["Lines", "Kept tokens", "Sweeps", "Seconds", "ns a token and sweep", "Peak MB"]
        fit = partial(harness.in_fresh_process, fit_share, options.growth)
        harness.print_table(header, (fit(share, options.workers) for share in (4, 2, 1)))


if __name__ == "__main__":
    main()
