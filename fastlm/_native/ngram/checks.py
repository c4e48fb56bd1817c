"""What can be wrong with a text or a trie, for the compiled queries and for those in NumPy."""

from fastlm._base.errors import InputError
from fastlm._base.warning import warn

# The special tokens take the first ids, and the model's vocabulary follows.
SPECIAL_TOKENS = ("<unk>", "<s>", "</s>")
MAX_LOG_PROB = 300  # more than a word can get from the largest back-offs that a file may have


def damaged_file() -> InputError:
    return InputError("the file that this model maps is damaged: copy it again")


def empty_text() -> InputError:
    return InputError("the text is empty: it has no words")


def warn_of_missing_unknown() -> None:
    warn(
        "the model has no <unk>, so the text's unknown words have the probability 0: "
        "go by the perplexity of the known words"
    )


def misplaced_boundary(line: int, id: int) -> InputError:
    return InputError(
        f"line {line:,} of the text has {SPECIAL_TOKENS[id]} inside it, but <s> may only start a "
        "line and </s> end one: put each sentence on a line of its own"
    )
