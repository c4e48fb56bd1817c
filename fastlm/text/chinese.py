"""Chinese has no spaces between its words: segmenting it, and noticing when nobody has."""

import re
import warnings

from fastlm._base.arrays import Int32s
from fastlm._base.errors import FastlmWarning
from fastlm._base.extras import import_extra
from fastlm.text.vocabulary import Vocabulary

# The segmenter never looks across these, so text may be cut after any of them.
BREAK = r"[\s。，、；：！？]"
# Short stretches keep the lists of tokens, which are built under the GIL, in cache.
_STRETCH = re.compile(rf".{{1,4096}}.*?(?:{BREAK}|\Z)", re.DOTALL)

_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3041-\u30ff]")
_SAMPLED_TOKENS, _SAMPLED_BYTES = 400, 600
_LONGEST_WORD = 6
_ENOUGH_CHARACTERS = 60


def segment(text: str) -> str:
    """Put spaces between words. rjieba releases the GIL, so threads can share the work."""
    cut = import_extra("rjieba", "zh").cut
    return " ".join([" ".join(cut(stretch)) for stretch in _STRETCH.findall(text)])


def warn_if_unsegmented(ids: Int32s, vocabulary: Vocabulary) -> None:
    """Warn if much of a sample of the text is Chinese in tokens too long to be words."""
    sample = ids[:: len(ids) // _SAMPLED_TOKENS + 1]
    cuts = zip(vocabulary.offsets[sample], vocabulary.offsets[sample + 1], strict=True)
    tokens = [str(vocabulary.text[a:b][:_SAMPLED_BYTES].data, "utf-8", "ignore") for a, b in cuts]
    text = "".join(tokens)
    if text.isascii():
        return
    han = [len(_HAN.findall(token)) for token in tokens]
    unsegmented = sum(length for length in han if length > _LONGEST_WORD)
    is_japanese = 4 * len(_KANA.findall(text)) > sum(han)
    if unsegmented >= max(_ENOUGH_CHARACTERS, len(text) / 4) and not is_japanese:
        warnings.warn(
            "this looks like Chinese without spaces between its words, so whole clauses become "
            "tokens: set `tokenizer` to chinese (or to characters)",
            FastlmWarning,
            stacklevel=4,
        )
