"""fastlm encode."""

from fastlm.cli.corpora import READING, corpus_command, read_corpus, tokenizer_option
from fastlm.cli.options import Arguments, output_option
from fastlm.cli.output import report_written
from fastlm.cli.saving import save_or_rescue
from fastlm.io.output_formats import FASTLM, choose_format


@corpus_command(
    output_option("Write the encoded corpus to this file.", required=True),
    reading=[*READING, tokenizer_option("left to each model")],
)
def encode(args: Arguments) -> None:
    """Tokenise once, into a file that every command takes as its CORPUS.

    \b
    fastlm encode corpus.txt.gz -o corpus.fastlm --tokenizer words
    """
    choose_format(args.output, FASTLM)
    corpus = read_corpus(args)
    corpus.require_tokens()
    save_or_rescue(corpus, args.output)
    tokens = corpus.token_count
    types = len(corpus.vocabulary)
    what = f"{tokens:,} tokens of {types:,} types"
    report_written(args, what, lines=len(corpus), tokens=tokens, types=types)
