"""Search documents by keywords and by meaning, with embeddings learnt from the documents alone.

python examples/semantic_search.py documents.txt "treating a broken wrist"
"""

import argparse

import fastlm

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("documents", help="a document on each line")
parser.add_argument("queries", nargs="*", help="what to search for")
parser.add_argument("-o", "--output", default="index.fastlm", help="where to save the index")
args = parser.parse_args()

with open(args.documents, encoding="utf-8-sig") as file:
    documents = [line.strip() for line in file]

# The index ranks by both BM25 and embeddings. It keeps `texts` to show them in its hits.
line_numbers = range(1, len(documents) + 1)
index = fastlm.SemanticIndex().fit(documents, ids=line_numbers, texts=documents, progress=True)
index.save(args.output)  # fastlm.load and the command `fastlm search` open it again
print(f"Indexed {len(documents):,} documents in {args.output}")

for query in args.queries:
    print(f"\n{query}")
    for hit in index.search(query, topn=5):
        print(f"  {hit.score:.2f}  line {hit.id}: {hit.text[:80]}")
