"""fastlm train node2vec."""

from fastlm.cli import options, training, vector_files
from fastlm.cli.options import Arguments, setting_options
from fastlm.models.node2vec.graph import read_graph
from fastlm.models.node2vec.model import Node2Vec


@options.command(
    options.argument("edges", "EDGES"),
    vector_files.TRAINED_OUTPUT,
    options.SAVE_MODEL,
    options.PROGRESS,
    options.JSON,
    settings=setting_options(Node2Vec, "stop_words", "memory", "temp_dir"),
    start=[training.classic_option("PecanPy"), *training.STARTING, *training.UPDATING],
    writing=vector_files.WRITING,
)
def node2vec(args: Arguments) -> None:
    """Train Node2Vec, which learns a vector for each node of a graph from random walks.

    Each line of EDGES has two nodes and perhaps a weight.

    \b
    fastlm train node2vec edges.txt -o nodes.txt
    fastlm train node2vec follows.csv -o nodes.txt --directed --p 0.25 --q 4
    """
    args.sources = [args.edges]
    training.check_vector_outputs(args)
    model, method, keywords = training.choose_model(Node2Vec, args)
    graph = read_graph(args.edges, model)
    vector_files.check_vocabulary(model, graph.nodes, args)
    getattr(model, method)(graph, **keywords)
    del graph  # the vectors need its memory
    vector_files.save_trained(model, args)
    training.report_trained(args, model, f"{len(model.vocabulary):,} nodes x {model.vector_size}")
