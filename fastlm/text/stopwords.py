"""Stop words: short lists of function words, and the user's own."""

import os
from collections.abc import Collection, Mapping

from fastlm._base.decoding import read_lines
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm.text.vocabulary import Word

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
"""
_CHINESE = """
    的 地 得 了 着 过 之 所 等 们 吗 呢 吧 啊 呀 嘛
    我 你 您 他 她 它 我们 你们 他们 她们 它们 自己 其 这 那 此 该 这个 那个 这些 那些 这样 那样
    什么 哪 谁 怎么 每 各 某 一个 一些 个
    是 有 为 在 于 从 到 对 向 把 被 给 以 由 与 跟 按 对于 关于 由于 为了 通过
    和 及 以及 或 或者 而 而且 并 并且 但 但是 然而 因为 所以 因此 如果 虽然 则 即
    不 没 没有 也 都 就 还 又 再 才 只 很 更 最 已 已经 将 会 能 可以 要 上 下 中 里
"""
STOP_LISTS = {"english": _ENGLISH.split(), "chinese": _CHINESE.split()}
_CONNECTORS = "a an the and or at by for from in of on to with without"
CONNECTOR_LISTS = {"english": _CONNECTORS.split()}

_Lists = Mapping[str, list[str]]


def check_stop_words(
    stop_words: object, name: str = "stop_words", lists: _Lists = STOP_LISTS
) -> None:
    if isinstance(stop_words, str) and stop_words not in lists:
        raise SettingError(
            f"`{name}` must be {', '.join(lists)}, a list of words or a pathlib.Path; "
            f"not {stop_words!r}"
        )
    is_list = isinstance(stop_words, Collection) and not isinstance(stop_words, bytes)
    if not (stop_words is None or is_list or isinstance(stop_words, os.PathLike)):
        raise WrongTypeError(f"`{name}` must be a list, not {type(stop_words).__name__}")


def list_stop_words(stop_words: StopWords, lists: _Lists = STOP_LISTS) -> list[str]:
    if isinstance(stop_words, str):
        return lists[stop_words]
    if isinstance(stop_words, os.PathLike):
        return _read(stop_words)
    return [] if stop_words is None else sorted({str(word) for word in stop_words} - {""})


def _read(path: PathLike) -> list[str]:
    """Read words between spaces, commas or line ends. A line that starts with "# " is a comment."""
    try:
        lines = [line for line in read_lines(path, prose=False) if not line.startswith("# ")]
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise InputError(f"the stop list {os.fspath(path)} is not UTF-8: save it so") from error
    fields = " ".join(lines).split()
    # A comma alone is a stop word itself.
    return sorted({w for f in fields for w in (f.split(",") if f.strip(",") else [f]) if w})
