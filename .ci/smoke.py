"""Checks an installed fastlm: its files, and that its command line trains each kind of vectors."""

import gzip
import random
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

import fastlm

TOPICS = "abcdefgh"

assert metadata.version("fastlm") == fastlm.__version__
assert {"LICENSE", "py.typed", "tokens.pyi"} <= {file.name for file in metadata.files("fastlm")}

random.seed(0)
with tempfile.TemporaryDirectory() as folder:
    corpus, output = Path(folder, "corpus.txt.gz"), Path(folder, "vectors.txt")
    with gzip.open(corpus, "wt") as file:
        for topic in random.choices(TOPICS, k=20_000):
            # Some words stray, since GloVe learns nothing from a pair that never occurs.
            topics = random.choices(topic * 24 + TOPICS, k=12)
            print(*(f"{letter}{random.randrange(25)}" for letter in topics), file=file)
    for model in ("skipgram", "cbow", "glove", "lsa"):
        command = ["fastlm", "train", model, corpus, "-o", output, "--vector-size", "8"]
        subprocess.run(command, check=True)
        vectors = fastlm.WordVectors.load(output)
        right = sum(vectors.most_similar(word)[0][0][0] == word[0] for word in vectors.words)
        print(f"{model}: {right} of 200 words are nearest to one of their own topic")
        assert right >= 190
    page = Path(folder, "topics.html")  # whose template is data in the package
    subprocess.run(["fastlm", "topics", corpus, "--sweeps", "10", "-o", page], check=True)
