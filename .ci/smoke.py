"""Checks an installed fastlm: its files, and that every model learns made-up topics.

It writes into the working folder.
"""

import gzip
import random
import subprocess
from importlib import metadata

import fastlm

TOPICS = "abcdefgh"


def run(command):
    subprocess.run(["fastlm", *command.split()], check=True)


def check(name, share):
    print(f"{name}: {share:.0%} right")
    assert share >= 0.8


def share_right(guesses, answers):
    return sum(guess == answer for guess, answer in zip(guesses, answers, strict=True)) / len(
        answers
    )


assert metadata.version("fastlm") == fastlm.__version__
assert {"LICENSE", "py.typed", "kernels_baseline.pyi"} <= {f.name for f in metadata.files("fastlm")}

random.seed(0)
topics = random.choices(TOPICS, k=20_000)
# Some words stray, since GloVe learns nothing from a pair that never occurs.
strays = (random.choices(topic * 24 + TOPICS, k=12) for topic in topics)
texts = [" ".join(f"{letter}{random.randrange(25)}" for letter in line) for line in strays]
with gzip.open("corpus.txt.gz", "wt") as corpus, open("labelled.txt", "w") as labelled:
    for topic, text in zip(topics, texts, strict=True):
        print(text, file=corpus)
        print(f"__label__{topic} {text}", file=labelled)
some, answers = texts[:500], topics[:500]

for model in ("skipgram", "cbow", "skipgram --subwords", "glove", "lsa"):
    run(f"train {model} corpus.txt.gz -o vectors.txt --vector-size 8")
    vectors = fastlm.WordVectors.load("vectors.txt")
    nearest = [vectors.most_similar(word)[0][0][0] for word in vectors.words]
    check(model, share_right(nearest, [word[0] for word in vectors.words]))

run("train classifier labelled.txt -o classifier.fastlm")
check("classifier", share_right(fastlm.load("classifier.fastlm").predict(some), answers))

run("train doc2vec corpus.txt.gz -o documents.txt --vector-size 8")
documents = fastlm.WordVectors.load("documents.txt")
nearest = [topics[int(documents.most_similar(tag)[0][0])] for tag in documents.words[:500]]
check("doc2vec", share_right(nearest, answers))

encoder = fastlm.TextEncoder().fit(texts[:3000])
nearest = (encoder.transform(some) @ encoder.transform(texts[500:3000]).T).argmax(1)
check("encoder", share_right([topics[500 + row] for row in nearest], answers))

edges = [(*text.split()[:2], 1) for text in texts]  # whose weights add up
nodes = fastlm.Node2Vec(vector_size=8).fit(edges).vectors
nearest = [nodes.most_similar(node)[0][0][0] for node in nodes.words]
check("node2vec", share_right(nearest, [node[0] for node in nodes.words]))

run("topics corpus.txt.gz --sweeps 10 -o topics.html")  # whose template is data in the package
lda = fastlm.LDA(topic_count=len(TOPICS)).fit(texts[:3000])
letters = [lda.vocabulary.words[row.argmax()][0] for row in lda.topic_words]
check("lda", share_right([letters[mix.argmax()] for mix in lda.transform(some)], answers))

run("train ngram corpus.txt.gz --order 2 -o model.arpa")
perplexity = fastlm.NGram.load_arpa("model.arpa").perplexity(some)
print(f"ngram: perplexity {perplexity:.0f}, among 200 words")
assert perplexity < 120

weights = fastlm.TfIdf().fit_transform(texts)
nearest = (weights[:500] @ weights[500:].T).toarray().argmax(1)
check("tf-idf", share_right([topics[500 + row] for row in nearest], answers))

for index in (fastlm.InvertedIndex(stemmer="english"), fastlm.SemanticIndex()):
    hits = index.fit(texts[500:3000], ids=range(500, 3000)).search_batch(some, topn=1)
    check(type(index).__name__, share_right([topics[found[0].id] for found in hits], answers))

phrases = fastlm.Phrases().fit([f"{text} new york" for text in some] + texts)
print(f"phrases: {list(phrases.scores)}")
assert "new_york" in phrases.scores
