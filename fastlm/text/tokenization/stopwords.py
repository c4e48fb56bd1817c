"""Stop words: short lists of function words, and the user's own."""

import ast
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from fastlm._base.checks import PathLike
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.pages import scan_slices
from fastlm._base.warning import warn
from fastlm._native.text.tokens import StringTable
from fastlm.io.dataframes import is_dataframe, plain_column
from fastlm.io.decoding import read_lines
from fastlm.text.tokenization.normalization import HAN, straighten_apostrophes
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.tokenization.unsegmented import is_one_character, is_unspaced
from fastlm.text.vocab.vocabulary import Vocabulary, Word

StopWords = PathLike | Collection[Word] | None

_ENGLISH = """
    a an the this that these those some any each every all both either neither no such other another
    i me my mine we us our ours you your yours he him his she her hers it its they them their theirs
    myself yourself himself herself itself ourselves themselves who whom whose which what
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must
    of in on at to for from by with without about as into onto over under between among through
    during before after above below against up down out off upon within
    and or but nor so yet if then than because while although though whether when where why how
    not also very too just only more most there here
    i'm i've i'll i'd we're we've we'll we'd you're you've you'll you'd he's he'll he'd
    she's she'll she'd it's it'll it'd they're they've they'll they'd let's
    that's that'll that'd there's there'll there'd there're there've here's
    who's who'll who'd who're who've what's what'll what'd what're what've
    where's where'd how's how'd
    isn't aren't wasn't weren't ain't hasn't haven't hadn't don't doesn't didn't cannot can't
    won't wouldn't shan't shouldn't couldn't mightn't mustn't needn't
    would've should've could've might've must've
"""
# What is left of those in text that was split at its apostrophes, or by the Penn Treebank's rules.
_ENGLISH_CLITICS = """
    s t d m ll re ve 's 'd 'm 'll 're 've n't
    isn aren wasn weren ain hasn haven hadn don doesn didn wouldn shan shouldn couldn mustn needn
"""
_CHINESE = """
    的 地 得 了 着 过 之 所 等 们 吗 呢 吧 啊 呀 嘛
    我 你 您 他 她 它 我们 你们 他们 她们 它们 自己 其 这 那 此 该 这个 那个 这些 那些 这样 那样
    什么 哪 谁 怎么 每 各 某 一个 一些 个
    是 有 为 在 于 从 到 对 向 把 被 给 以 由 与 跟 按 对于 关于 由于 为了 通过
    和 及 以及 或 或者 而 而且 并 并且 但 但是 然而 因为 所以 因此 如果 虽然 则 即
    不 没 没有 也 都 就 还 又 再 才 只 很 更 最 已 已经 将 会 能 可以 要 上 下 中 里
    著 過 們 嗎 我們 你們 他們 她們 它們 這 該 這個 那個 這些 這樣 那樣 什麼 誰 怎麼 一個 個
    為 於 從 對 給 與 對於 關於 由於 為了 通過 並 並且 因為 雖然 則 沒 沒有 還 已經 將 會 裡
"""
# A pair of characters with one of these nearly always spans two words. The exceptions follow.
_PARTICLES = "的了是在和与與也这這被或而"
_WORDS_WITH_PARTICLES = """
    目的 的确 的確 了解 现在 現在 存在 实在 實在 内在 內在 潜在 潛在 在线 在線 参与 參與
    和平 共和 和谐 和諧 温和 溫和 饱和 飽和 昭和 平和 总和 總和 植被 被动 被動 被告 被捕 被害
"""
STOP_LISTS = {"english": (_ENGLISH + _ENGLISH_CLITICS).split(), "chinese": _CHINESE.split()}
_CONNECTORS = "a an the and or at by for from in of on to with without"
CONNECTOR_LISTS = {"english": _CONNECTORS.split()}

# One word and perhaps a comment, or only a comment. Snowball's lists start theirs with a bar.
_WORD_AND_COMMENT = re.compile(r"([^\s,]+|,)(?:\s+[#|](?:\s[^#|]*)?)?|\|.*|#[^#]*|")

_COMMAS = ",，、"
_END_BYTE = 0xFF  # which UTF-8 never has
_END = bytes([_END_BYTE]).decode(errors="surrogateescape")

_Lists = Mapping[str, list[str]]


def check_stop_words(
    stop_words: object, name: str = "stop_words", lists: _Lists = STOP_LISTS
) -> None:
    if isinstance(stop_words, str) and stop_words not in lists:
        raise SettingError(
            f"`{name}` must be {', '.join(lists)}, a list of words or a pathlib.Path; "
            f"not {stop_words!r}"
        )
    stop_words = plain_column(stop_words)
    is_list = isinstance(stop_words, Collection) and not isinstance(stop_words, bytes)
    if not (stop_words is None or is_list or isinstance(stop_words, os.PathLike)):
        raise WrongTypeError(f"`{name}` must be a list, not {type(stop_words).__name__}")


def list_stop_words(stop_words: StopWords, lists: _Lists = STOP_LISTS) -> list[str]:
    if isinstance(stop_words, str):
        return lists[stop_words]
    return [] if stop_words is None else sorted(set(_flatten(plain_column(stop_words))) - {""})


def normalize_stop_words(
    stop_words: StopWords, vocabulary: Vocabulary, tokenizer: Tokenizer
) -> list[str]:
    """Return each stop word as the tokeniser writes it, and any variant that a corpus has."""
    listed = list_stop_words(stop_words)
    if not listed:
        return []
    entries = [list(tokenizer._variants(word)) for word in listed]
    words = [variants[-1] for variants in entries]
    if tokenizer._makes_pairs:
        words += _stopped_pairs(words, vocabulary, tokenizer)
    found = _find_in_any_case({*chain.from_iterable(entries), *words}, vocabulary)
    odd = (word for word in words if not word.replace("'", "").isalnum())
    if not found and (example := next(odd, None)):  # as when a list was misread
        warn(f"`stop_words` such as {example[:60]!r} stop nothing: write each as one whole token")
    return list(dict.fromkeys(words + found))


def _fold_case(text: str) -> bytes:
    return straighten_apostrophes(text).lower().encode(errors="surrogateescape")


def _joined_words(vocabulary: Vocabulary) -> Iterator[tuple[int, str]]:
    """Yield spans of a vocabulary: the first id, and the words with `_END` after each."""
    for span in scan_slices(len(vocabulary), vocabulary.offsets, vocabulary.text):
        offsets = vocabulary.offsets[span.start : span.stop + 1]
        text = vocabulary.text[offsets[0] : offsets[-1]]
        joined = np.insert(text, offsets[1:] - offsets[0], _END_BYTE)
        yield span.start, str(joined.data, "utf-8", "surrogateescape")


def _find_in_any_case(words: Collection[str], vocabulary: Vocabulary) -> list[str]:
    """Return the vocabulary's spellings of `words`, whatever their case and their apostrophes."""
    folded = {_fold_case(form).decode() for word in words for form in (word, word.upper())}
    wanted = Vocabulary.of(list(folded))
    table = StringTable.of(wanted.text, wanted.offsets)
    found: list[str] = []
    for first, joined in _joined_words(vocabulary):
        text = np.frombuffer(_fold_case(joined), np.uint8)
        stops = np.flatnonzero(text == _END_BYTE)
        ids = table.find_spans(text, np.append(0, stops[:-1] + 1), stops)
        found += map(str, vocabulary.take(first + np.flatnonzero(ids >= 0)))
    return found


def _stopped_pairs(words: list[str], vocabulary: Vocabulary, tokenizer: Tokenizer) -> list[str]:
    """Return the pairs inside longer unspaced stop words, and a corpus's pairs with a particle."""
    tokens = (tokenizer.split(word) for word in words if is_unspaced(word))
    pairs = [token for token in chain.from_iterable(tokens) if not is_one_character(token)]
    if particles := "".join(filter(set(words).__contains__, _PARTICLES)):
        pair = re.compile(f"{_END}([{particles}][{HAN}]|[{HAN}][{particles}])(?={_END})")
        found = (pair.findall(_END + joined) for _, joined in _joined_words(vocabulary))
        real_words = set(_WORDS_WITH_PARTICLES.split())
        pairs += [token for token in chain.from_iterable(found) if token not in real_words]
    return pairs


def _flatten(entry: Any) -> Iterator[str]:
    """Take the words out of a file, bytes, a column or rows."""
    if isinstance(entry, os.PathLike):
        yield from _read_file(entry)
    elif isinstance(entry, bytes):
        try:
            yield entry.decode()
        except UnicodeError as error:
            raise InputError(f"the stop word {entry!r:.40} is not UTF-8: decode it") from error
    elif isinstance(entry, str) or not isinstance(entry, Collection):
        yield str(entry)
    else:
        is_table = is_dataframe(entry)
        for row in np.asarray(entry, object) if is_table else entry:
            if _is_record(row) or (is_table and len(row) > 1):
                raise InputError(
                    f"a stop list has rows such as {row!r:.60}: give only the column of the words"
                )
            yield from _flatten(row)


def _is_record(row: Any) -> bool:
    """Distinguish a word with its count or its fields from a list of words."""
    if isinstance(row, str | bytes) or not isinstance(row, Collection):
        return False
    return isinstance(row, Mapping) or len({isinstance(cell, Number) for cell in row}) > 1


def _read_file(path: PathLike) -> list[str]:
    """Read a JSON list, a word on each line with comments, or words between spaces and commas."""
    try:
        lines = [line for line in read_lines(path, prose=False) if not line.startswith("# ")]
    except InputError as error:
        raise InputError(f"{error}. A stop list must be UTF-8, whatever the `encoding`") from error
    text = " ".join(lines).strip()
    literal = None
    if re.match(r"[\[{(]\s*['\"]", text):  # as JSON or Python writes a collection
        with suppress(SyntaxError, ValueError, TypeError, RecursionError):
            literal = ast.literal_eval(text)
    if isinstance(literal, Mapping):
        raise InputError(f"{os.fspath(path)} has a mapping, {text[:40]}: give only a list of words")
    if literal is not None:
        return [literal] if isinstance(literal, str) else list(map(str, literal))
    matches = [_WORD_AND_COMMENT.fullmatch(line.strip()) for line in lines if line.strip()]
    if len(matches) > 1 and all(matches):
        return [match[1] for match in matches if match and match[1]]
    # A comma alone is a stop word itself.
    fields = text.split()
    return [w for f in fields for w in (re.split(f"[{_COMMAS}]", f) if f.strip(_COMMAS) else [f])]
