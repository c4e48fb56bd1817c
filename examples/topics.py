"""Find the topics of a collection with LDA, print them, and write a page for exploring them.

python examples/topics.py documents.txt --topic-count 20
"""

import argparse

import fastlm
from fastlm.plots import map_topics

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("documents", help="a document on each line, or a table with a text column")
parser.add_argument("--topic-count", type=int, default=10, help="how many topics to find")
parser.add_argument("-o", "--output", default="topics.html", help="the page to write")
args = parser.parse_args()

corpus = fastlm.Corpus(args.documents)  # read once, and used three times
model = fastlm.LDA(topic_count=args.topic_count).fit(corpus, progress=True)

for size, topic in zip(model.topic_sizes, model.topics(topn=8), strict=True):
    print(f"{size:4.0%}", " ".join(word for word, probability in topic))
print(f"Coherence (NPMI): {model.coherence(corpus):.2f}")

map_topics(model, corpus).save(args.output)
