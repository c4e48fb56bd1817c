"""Learn item embeddings from shopping baskets (item2vec), and print the items that are most alike.

python examples/basket_items.py baskets.csv "whole milk"
"""

import argparse
import csv

import fastlm

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("baskets", help="a basket on each line, with commas between its items")
parser.add_argument("items", nargs="*", help="items to look up; by default, the five best sellers")
parser.add_argument("-o", "--output", default="items.fastlm", help="where to save the vectors")
args = parser.parse_args()

with open(args.baskets, encoding="utf-8-sig", newline="") as file:
    baskets = [[item.strip() for item in row if item.strip()] for row in csv.reader(file)]
baskets = [basket for basket in baskets if len(basket) > 1]  # a single item has no context

# Order means nothing in a basket, so the window covers all of it. Popular items are not subsampled.
model = fastlm.Word2Vec(window=max(map(len, baskets)), fixed_window=True, sample=0)
vectors = model.fit(baskets, progress=True).vectors
vectors.save(args.output)  # unlike word2vec's formats, this one keeps names with spaces

for item in args.items or vectors.words[:5]:
    similar = vectors.most_similar(item, topn=5)
    print(f"{item}:", ", ".join(other for other, cosine in similar))
