"""The settings that choose a model's words, and those that bound its memory."""

from dataclasses import dataclass

from fastlm._base.checks import PathLike
from fastlm._base.memory import parse_budget
from fastlm._base.settings import Settings, setting
from fastlm._base.threads import check_workers
from fastlm.text.tokenization.stopwords import StopWords, check_stop_words


@dataclass(kw_only=True, eq=False)
class WordSettings(Settings):
    min_count: int = setting(1, "Leave out words that occur fewer times than this.")
    max_vocab: int | None = setting(
        None, "Keep only this many words, the most frequent.", low=1, if_none="no limit"
    )
    stop_words: StopWords = setting(
        None,
        "Words to leave out: english, chinese, or a file with one on each line. In Python, give "
        "a file as a Path, or give a list.",
        check=check_stop_words,
    )
    workers: int = setting(-1, "The number of threads, or -1 for all cores.", check=check_workers)


@dataclass(kw_only=True, eq=False)
class MemorySettings(WordSettings):
    memory: int | str | None = setting(
        None,
        "The memory budget for counting, such as 4GB. What does not fit goes to temporary files, "
        "and no result depends on it.",
        check=parse_budget,
        if_none="half of the machine's, and at most 2GB for co-occurrence and n-gram counts",
    )
    temp_dir: PathLike | None = setting(
        None, "The folder for temporary files.", if_none="the system's"
    )
