"""fastlm plot."""

from fastlm.cli.options import Arguments, Option, argument, output_option, refuse
from fastlm.cli.output import report
from fastlm.cli.vector_files import read_vectors, vector_command
from fastlm.plots import maps

_TOPN = "10; without a WORD, 300"


@vector_command(
    argument("words", "[WORD]...", str),
    output_option("Write the picture to this .png, .svg, .pdf or .html file.", required=True),
    settings=[
        Option(
            "--topn --top",
            "How many neighbours of each WORD to draw, or else how many frequent words.",
            int,
            _TOPN,
        ),
        Option("--clusters", "How many k-means clusters to colour.", int, maps.DEFAULT_CLUSTERS),
        Option(
            "--method",
            "How the vectors are projected to two dimensions.",
            tuple(maps.METHODS),
            maps.map_neighbours,
        ),
        Option("--seed", "The random seed of k-means and t-SNE.", int, maps.map_neighbours),
    ],
)
def plot(args: Arguments) -> None:
    """Draw words with their neighbours or, without any WORD, the most frequent words by cluster.

    \b
    fastlm plot vectors.txt king paris seven -o map.png
    fastlm plot vectors.txt --topn 1000 --method tsne -o map.html
    """
    if args.words:
        refuse(args.settings.keys() & {"clusters"}, "each WORD has a colour")
    maps.map_format(args.output)
    vectors = read_vectors(args.path, args.loading)
    if args.words:
        word_map = maps.map_neighbours(vectors, args.words, **args.settings)
    else:
        word_map = maps.map_frequent_words(vectors, **args.settings)
    word_map.save(args.output)
    report(f"Drew {len(word_map.words):,} words in {args.output}.")
