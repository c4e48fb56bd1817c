"""Train word vectors on raw text, save them, and print the nearest neighbours of some words.

python examples/word_vectors.py corpus.txt king paris
"""

import argparse

import fastlm

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("corpus", help="a sentence or paragraph on each line; it may be compressed")
parser.add_argument("words", nargs="*", help="words to look up; by default, five frequent ones")
parser.add_argument("-o", "--output", default="vectors.txt", help="a word2vec file to write")
args = parser.parse_args()

# The "words" tokeniser lower-cases the text and drops punctuation.
model = fastlm.Word2Vec(tokenizer="words").fit(args.corpus, progress=True)
vectors = model.vectors
vectors.save_word2vec(args.output)

for word in args.words or vectors.words[:5]:
    try:
        neighbours = vectors.most_similar(word, topn=5)
    except KeyError as error:  # an out-of-vocabulary word
        print(error)
    else:
        print(f"{word}:", ", ".join(neighbour for neighbour, cosine in neighbours))
