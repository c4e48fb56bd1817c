"""The former home of `find_phrases`."""

from typing import Any

from fastlm.text.phrases.learning import PhraseSettings, find_phrases


class PhraseFinder(PhraseSettings):
    def find(self, *arguments: Any) -> Any:
        return find_phrases(self, *arguments)
