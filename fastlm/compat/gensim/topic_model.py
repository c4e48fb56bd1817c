"""What `LdaModel` and `LsiModel` share: their terms, and the showing of their topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError
from fastlm.compat.gensim.corpus import Transformation, as_bags, id_limit, numbered_words
from fastlm.compat.gensim.matutils import argsort
from fastlm.compat.gensim.plain_saveload import PlainSaveLoad
from fastlm.text.bags import Bags


class TopicModel(PlainSaveLoad, Transformation):
    _shown_topics = -1  # by default

    def _set_terms(
        self, corpus: Any, id2word: Mapping[int, str] | None, topics: int
    ) -> Bags | None:
        """Settle the model's shape, and return any corpus, which is read only once."""
        if corpus is None and id2word is None:
            raise SettingError("give a `corpus` or an `id2word`, so that the terms are known")
        self.num_topics = int(topics)
        check_int("num_topics", self.num_topics, 1)
        bags = None if corpus is None else as_bags(corpus)
        self.id2word: Any = numbered_words(bags.width) if bags and id2word is None else id2word
        self.num_terms = id_limit(self.id2word or {})
        if not self.num_terms:
            raise InputError("there are no terms: the corpus or the dictionary is empty")
        return bags

    @property
    def _topic_rows(self) -> NDArray[Any]:
        raise NotImplementedError

    def get_topics(self) -> NDArray[Any]:
        """Give the weight of each term in each topic.

        Returns:
            Topics by terms. LDA's rows sum to 1, and LSI's have the length 1.
        """
        return self._topic_rows.copy()

    def _top_terms(self, topic: int, topn: int) -> list[tuple[int, Any]]:
        row = self._topic_rows[topic]
        return [(id, row[id]) for id in argsort(np.abs(row), topn, reverse=True).tolist()]

    def _words(self, topic: int, topn: int) -> list[tuple[str, Any]]:
        words = self.id2word or {}  # a file may have been saved without them
        return [(words.get(id, str(id)), weight) for id, weight in self._top_terms(topic, topn)]

    def print_topic(self, topicno: int, topn: int = 10) -> str:
        """Describe a topic in one line.

        Args:
            topicno: its number.
            topn: how many words.

        Returns:
            A text such as '0.120*"ox" + 0.085*"elk"'.
        """
        return " + ".join(f'{weight:.3f}*"{word}"' for word, weight in self._words(topicno, topn))

    def print_topics(self, num_topics: int = 20, num_words: int = 10) -> list[tuple[int, Any]]:
        """Describe the first topics. Nothing is printed or logged.

        Args:
            num_topics: how many topics, or -1 for all.
            num_words: how many words of each.

        Returns:
            Pairs of a topic's number and what `print_topic` gives.
        """
        return self.show_topics(num_topics, num_words)

    def show_topics(
        self,
        num_topics: int | None = None,
        num_words: int = 10,
        log: bool = False,
        formatted: bool = True,
    ) -> list[tuple[int, Any]]:
        """List the first topics.

        Args:
            num_topics: how many topics, or -1 for all. The default is 10 for LDA, and all for LSI.
            num_words: how many words of each.
            log: ignored.
            formatted: give each as `print_topic` does, or else as `show_topic` does.

        Returns:
            Pairs of a topic's number and its words.
        """
        count = self._shown_topics if num_topics is None else num_topics
        topics = range(len(self._topic_rows))[: count if count >= 0 else None]
        show = self.print_topic if formatted else self._words
        return [(topic, show(topic, num_words)) for topic in topics]
