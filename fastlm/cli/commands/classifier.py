"""fastlm train classifier."""

from fastlm.cli import corpora, options, training
from fastlm.cli.classifier_files import LABELLING, names_fasttext_file, write_classifier
from fastlm.cli.options import Arguments, Option, argument, command, setting_options
from fastlm.cli.output import spelling
from fastlm.cli.saving import save_or_rescue
from fastlm.models.classifier.compression import parse_size
from fastlm.models.classifier.model import Classifier


@command(
    argument("sources", "DATA..."),
    options.output_option("Write the model, as .fastlm or fastText's .bin or .ftz.", required=True),
    Option("--compress SIZE", "Prune and quantise the model to this size, such as 2MB."),
    options.SAVE_MODEL,
    options.JSON,
    options.PROGRESS,
    settings=[*setting_options(Classifier), corpora.tokenizer_option()],
    start=[training.classic_option("fastText"), *training.STARTING],
    reading=[*LABELLING, options.ENCODING],
)
def classifier(args: Arguments) -> None:
    """Train a text classifier.

    DATA is a file of lines such as "__label__sport The match was a draw", a table with columns of
    texts and labels, or a folder with a subfolder for each class.

    \b
    fastlm train classifier train.txt -o model.fastlm
    fastlm train classifier reviews.csv --label-field stars --compress 2MB -o model.fastlm
    fastlm train classifier train.txt --classic --epochs 25 --word-ngrams 2 -o model.bin
    """

    def write(path: str) -> None:
        write_classifier(model if args.compress is None else model.compress(args.compress), path)

    with spelling(size="--compress"):
        if args.compress is not None:
            parse_size(args.compress)
        model, method, keywords = training.choose_model(Classifier, args)
        if names_fasttext_file(args.output):
            model._check_fasttext()
        getattr(model, method)(corpora.as_source(args.sources), **args.reading, **keywords)
        save_or_rescue(model, args.save_model, {args.output: write}, args.checkpoint)
    count = len(model.classes_)
    training.report_trained(args, model, f"a classifier of {count:,} labels", labels=count)
