"""fastlm train doc2vec."""

from fastlm.cli import corpora, options, training, vector_files
from fastlm.cli.options import INPUT, Arguments, Option, setting_options
from fastlm.cli.saving import is_foreign_output
from fastlm.formats.word2vec import writable_words
from fastlm.io.decoding import read_lines
from fastlm.models.doc2vec.model import Doc2Vec
from fastlm.text.vocab.vocabulary import Vocabulary


@corpora.corpus_command(
    vector_files.TRAINED_OUTPUT,
    options.SAVE_MODEL,
    Option(
        "--tags FILE",
        "Read each document's tags from a line of this file, with tabs between them.",
        INPUT,
    ),
    settings=setting_options(Doc2Vec),
    start=[training.classic_option("gensim"), *training.STARTING, *training.UPDATING],
    reading=corpora.DOCUMENT_READING,
    writing=vector_files.WRITING,
    cluster=[Option("--scheduler ADDRESS", "Not supported: Doc2Vec trains on one machine.")],
)
def doc2vec(args: Arguments) -> None:
    """Train Doc2Vec, which gives a vector to each line, numbered from 0, or to each of the --tags.

    \b
    fastlm train doc2vec corpus.txt -o documents.txt --save-model model.fastlm
    fastlm train doc2vec reviews.csv --field review --tags products.txt -o products.txt.gz
    """
    options.refuse(args.cluster, "Doc2Vec trains on one machine")
    model, method, keywords = training.choose_embedding(Doc2Vec, args)
    tags = None
    if args.tags is not None:
        lines = read_lines(args.tags, args.encoding or "utf-8")
        tags = [list(filter(None, map(str.strip, line.split("\t")))) for line in lines]
    if tags and is_foreign_output(args.output):
        distinct = list(dict.fromkeys(tag for line in tags for tag in line))
        writable_words(Vocabulary.of(distinct), args.replace_spaces)
    corpus = corpora.read_corpus(args, model)
    while tags and len(tags) > len(corpus) and not tags[-1]:  # empty lines at the file's end
        tags.pop()
    getattr(model, method)(corpus, tags=tags, **keywords)
    vector_files.save_trained(model, args, "document_vectors")
    count = len(model.document_vectors)
    shape = f"{count:,} documents x {model.vector_size}"
    training.report_trained(args, model, shape, documents=count)
