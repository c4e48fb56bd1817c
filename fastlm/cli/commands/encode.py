"""fastlm encode."""

from fastlm.cli.corpora import READING, corpus_command, read_corpus, tokenizer_option
from fastlm.cli.options import Arguments, output_option
from fastlm.cli.output import report_written
from fastlm.cli.saving import require_fastlm_name, save_or_rescue


@corpus_command(
    output_option("Write the encoded corpus to this file.", required=True),
    reading=[*READING, tokenizer_option("left to each model")],
)
def encode(args: Arguments) -> None:
    """Tokenise a corpus once, into a file that other commands take as their CORPUS.

    \b
    fastlm encode corpus.txt.gz -o corpus.fastlm --tokenizer words
    """
    require_fastlm_name(args.output)
    corpus = read_corpus(args)
    corpus.require_tokens()
    save_or_rescue(corpus, args.output)
    tokens = corpus.token_count
    types = len(corpus.vocabulary)
    what = f"{tokens:,} tokens of {types:,} types"
    report_written(args, what, lines=len(corpus), tokens=tokens, types=types)
