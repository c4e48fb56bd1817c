"""Learn node embeddings for a graph with node2vec, and print the nodes that are most alike.

python examples/graph_nodes.py edges.csv alice
"""

import argparse

import fastlm

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("edges", help="two nodes and an optional weight on each line")
parser.add_argument("nodes", nargs="*", help="nodes to look up; by default, five central ones")
parser.add_argument("-o", "--output", default="nodes.fastlm", help="where to save the vectors")
args = parser.parse_args()

# With p and q at 1 this is DeepWalk. A higher q keeps each walk nearer to its start.
model = fastlm.Node2Vec(p=1, q=1).fit(args.edges, progress=True)
vectors = model.vectors
vectors.save(args.output)

for node in args.nodes or vectors.words[:5]:
    similar = vectors.most_similar(node, topn=5)
    print(f"{node}:", ", ".join(str(other) for other, cosine in similar))
