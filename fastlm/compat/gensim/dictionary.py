"""gensim's `Dictionary`. Scripts edit its Python dicts, so the compiled loops work on those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm._native.counts.pairs import add_tokens, bag_of_tokens, list_ids
from fastlm.compat.gensim.corpus import Transformation, as_bags, listed, numbered_words
from fastlm.compat.gensim.plain_saveload import PlainSaveLoad
from fastlm.compat.gensim.utils import to_unicode
from fastlm.io.decoding import read_lines
from fastlm.io.files import PathLike, display_name, write_bytes
from fastlm.text.bags import Bags

Documents = Iterable[Iterable[str]]

_PRUNE_AT = 2_000_000
_DOCUMENTS_BETWEEN_PRUNINGS = 10_000


class Dictionary(PlainSaveLoad, Mapping[int, str]):
    """A mapping from ids to tokens, which turns documents into bags of words. Its ids are gensim's.

    Args:
        documents: lists of tokens to add.
        prune_at: as for `add_documents`.

    Attributes:
        token2id: the id of each token.
        dfs, cfs: the documents that have each id, and its tokens in all of them.
        num_docs, num_pos, num_nnz: the documents, the tokens and the bags' pairs that were added.

    Example:
        >>> from fastlm.compat import Dictionary
        >>> words = Dictionary([["ox", "elk"], ["ox", "yak"]])
        >>> words.doc2bow(["ox", "gnu", "ox"]), words[1]
        ([(1, 2)], 'ox')
    """

    def __init__(
        self, documents: Documents | None = None, prune_at: int | None = _PRUNE_AT
    ) -> None:
        self.token2id: dict[str, int] = {}
        self.id2token: dict[int, str] = {}  # filled by the first look-up
        self.dfs: dict[int, int] = {}
        self.cfs: dict[int, int] = {}
        self.num_docs = self.num_pos = self.num_nnz = 0
        if documents is not None:
            self.add_documents(documents, prune_at)

    @staticmethod
    def _of_gensim(attributes: dict[str, Any]) -> "Dictionary":
        words = Dictionary()
        vars(words).update({name: attributes[name] for name in vars(words) if name in attributes})
        return words

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The pickles of gensim's other models, such as HDP's, have one of its dictionaries."""
        vars(self).update(state.get("attributes") or vars(self._of_gensim(state)))

    def _saved_attributes(self) -> dict[str, Any]:
        return super()._saved_attributes() | {"id2token": {}}

    def __getitem__(self, tokenid: int) -> str:
        return self._tokens_by_id()[tokenid]

    def _tokens_by_id(self) -> dict[int, str]:
        """Scripts add to `token2id` unseen, so only the sizes tell that the inverse is stale."""
        if len(self.id2token) != len(self):
            self.id2token = dict(zip(self.token2id.values(), self.token2id, strict=True))
        return self.id2token

    def __iter__(self) -> Iterator[int]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.token2id)

    def __str__(self) -> str:
        some = list(islice(self.token2id, 5))
        return f"Dictionary<{len(self)} unique tokens: {some}{'...' * (len(self) > len(some))}>"

    def keys(self) -> Any:
        """List the ids.

        Returns:
            A list, in the order in which the tokens were added.
        """
        return list(self.token2id.values())

    def iterkeys(self) -> Iterator[int]:
        """Iterate over the ids.

        Returns:
            An iterator over `keys`.
        """
        return iter(self)

    itervalues = Mapping.values
    iteritems = Mapping.items

    @staticmethod
    def from_documents(documents: Documents) -> "Dictionary":
        """Do what the constructor does.

        Args:
            documents: lists of tokens.

        Returns:
            Their dictionary.
        """
        return Dictionary(documents)

    @staticmethod
    def from_corpus(corpus: Any, id2word: Mapping[int, str] | None = None) -> "Dictionary":
        """Make the dictionary of documents that are counted already.

        Args:
            corpus: bags of (id, count).
            id2word: the token of each id. By default it is the id as a string.

        Returns:
            A dictionary with the corpus's counts.
        """
        bags = as_bags(corpus)
        words = Dictionary()
        tokens = numbered_words(bags.width) if id2word is None else id2word
        words.token2id = {to_unicode(token): id for id, token in tokens.items()}
        words.dfs = dict.fromkeys(words, 0) | counts_by_id(bags)
        words.cfs = counts_by_id(bags, bags.values)
        words.num_docs = bags.size
        words.num_nnz = len(bags.ids)
        words.num_pos = round(bags.values.sum())
        return words

    def add_documents(self, documents: Documents, prune_at: int | None = _PRUNE_AT) -> None:
        """Count documents, and give their new tokens ids.

        Args:
            documents: lists of tokens.
            prune_at: every 10,000 documents, keep only this many tokens, by document frequency.
        """
        rest = iter(documents)
        for first in rest:
            if prune_at is not None and len(self) > prune_at:
                self.filter_extremes(no_below=0, no_above=1, keep_n=prune_at)
            self._add(chain([first], islice(rest, _DOCUMENTS_BETWEEN_PRUNINGS - 1)))

    def _add(self, documents: Documents) -> None:
        size, tokens, pairs = add_tokens(documents, self.token2id, self.dfs, self.cfs)
        self.num_docs += size
        self.num_pos += tokens
        self.num_nnz += pairs

    def doc2bow(
        self, document: Iterable[str], allow_update: bool = False, return_missing: bool = False
    ) -> Any:
        """Count the known tokens of a document.

        Args:
            document: a list of tokens.
            allow_update: add the document to the dictionary first.
            return_missing: also return the count of each token that was unknown.

        Returns:
            Pairs of an id and its count, by id.

        Raises:
            WrongTypeError: if `document` is a string.
        """
        if not (allow_update or return_missing):
            return bag_of_tokens(document, self.token2id)
        tokens = list(document) if isinstance(document, Iterator) else document
        unknown: list[str] = []
        bag = bag_of_tokens(tokens, self.token2id, unknown)
        if allow_update:
            self._add([tokens])
            bag = bag_of_tokens(tokens, self.token2id) if unknown else bag
        return (bag, dict(Counter(sorted(unknown)))) if return_missing else bag

    def doc2idx(self, document: Iterable[str], unknown_word_index: Any = -1) -> list[Any]:
        """Look up each token of a document.

        Args:
            document: a list of tokens.
            unknown_word_index: what an unknown one gives.

        Returns:
            Their ids, in order.
        """
        return list_ids(document, self.token2id, unknown_word_index)

    def filter_extremes(
        self,
        no_below: int = 5,
        no_above: float = 0.5,
        keep_n: int | None = 100_000,
        keep_tokens: Iterable[str] | None = None,
    ) -> None:
        """Drop rare and common tokens, and number the rest anew.

        Args:
            no_below: the fewest documents that a token may be in.
            no_above: the largest fraction of the documents that it may be in.
            keep_n: of those, keep this many that are in the most documents. None keeps all.
            keep_tokens: tokens that pass both limits, and come first for `keep_n`.
        """
        most = int(no_above * self.num_docs)
        passed = {id: df for id, df in self.dfs.items() if no_below <= df <= most}
        if no_below <= 0:
            passed = dict.fromkeys(self.token2id.values() - self.dfs.keys(), 0) | passed
        wanted = (self.token2id.get(token) for token in keep_tokens or ())
        passed.update({id: self.num_docs for id in wanted if id is not None})
        self._keep(self._ranked(passed)[:keep_n])

    def filter_n_most_frequent(self, remove_n: int) -> None:
        """Drop the tokens that are in the most documents, and number the rest anew.

        Args:
            remove_n: how many.
        """
        self.filter_tokens(bad_ids=self._ranked(self.dfs)[:remove_n])

    def _ranked(self, scores: dict[int, int]) -> list[int]:
        """Sort the ids that have scores, the highest first. Of equals, the earlier token wins."""
        ids = filter(scores.__contains__, self.token2id.values())
        return sorted(ids, key=scores.__getitem__, reverse=True)

    def filter_tokens(
        self, bad_ids: Iterable[int] | None = None, good_ids: Iterable[int] | None = None
    ) -> None:
        """Drop tokens by their ids, and number the rest anew.

        Args:
            bad_ids: those to drop.
            good_ids: the only ones to keep.
        """
        kept = set(self.token2id.values()).difference(() if bad_ids is None else bad_ids)
        self._keep(kept if good_ids is None else kept.intersection(good_ids))

    def compactify(self) -> None:
        """Number the tokens from 0 without gaps, in the order of their ids."""
        self._keep(self.token2id.values())

    def _keep(self, ids: Iterable[int]) -> None:
        self._renumber({old: new for new, old in enumerate(sorted(ids))})

    def _renumber(self, new_ids: dict[int, int]) -> None:
        self.token2id = {token: new_ids[id] for token, id in self.token2id.items() if id in new_ids}
        self.dfs = {new: self.dfs[old] for old, new in new_ids.items() if old in self.dfs}
        self.cfs = {new: self.cfs[old] for old, new in new_ids.items() if old in self.cfs}
        self.id2token = {}

    def merge_with(self, other: Mapping[int, str]) -> Any:
        """Add the tokens and the counts of another dictionary. This one's ids stay.

        Args:
            other: a `Dictionary`, or any mapping from ids to tokens.

        Returns:
            A transformation, whose `[]` gives the other's bags and corpora this one's ids.
        """
        index = self.token2id
        old2new = {id: index.setdefault(token, len(index)) for id, token in other.items()}
        for name in ("dfs", "cfs"):
            ours, theirs = getattr(self, name), getattr(other, name, {})
            ours.update(
                {new: ours.get(new, 0) + theirs.get(old, 0) for old, new in old2new.items()}
            )
        for name in ("num_docs", "num_pos", "num_nnz"):
            setattr(self, name, getattr(self, name) + getattr(other, name, 0))
        return VocabTransform(old2new)

    def patch_with_special_tokens(self, special_token_dict: Mapping[str, int]) -> None:
        """Give tokens the ids that you choose. A token that had such an id moves, with its counts.

        Args:
            special_token_dict: the id of each special token, such as {"<pad>": 0}.
        """
        for token, wanted in special_token_dict.items():
            present = self.token2id.setdefault(token, max(self.keys(), default=-1) + 1)
            self._renumber({id: id for id in self} | {wanted: present, present: wanted})

    def most_common(self, n: int | None = None) -> list[tuple[str, int]]:
        """List the most frequent tokens.

        Args:
            n: how many. None lists all.

        Returns:
            Pairs of a token and its count, the largest first.
        """
        ranked = Counter(dict(sorted(self.cfs.items()))).most_common(n)
        return [(self[id], count) for id, count in ranked]

    def save_as_text(self, fname: PathLike, sort_by_word: bool = True) -> None:
        """Write the number of documents, and lines of an id, a token and its document frequency.

        Args:
            fname: the file, which gensim opens too.
            sort_by_word: sort by token. Otherwise the most frequent comes first.

        Raises:
            InputError: if a token has a line break.
        """
        rows = [(id, token, self.dfs.get(id, 0)) for token, id in self.token2id.items()]
        rows.sort(key=lambda row: row[1] if sort_by_word else -row[2])
        if broken := [token for token in self.token2id if "\n" in token or "\r" in token]:
            raise InputError(
                f"the token {broken[0]!r} has a line break, which a text file cannot hold: use save"
            )
        with write_bytes(fname) as file:
            file.write(f"{self.num_docs}\n".encode())
            file.writelines(f"{id}\t{token}\t{df}\n".encode() for id, token, df in rows)

    @staticmethod
    def load_from_text(fname: PathLike) -> "Dictionary":
        """Open a file of `save_as_text`, ours or gensim's.

        Args:
            fname: the file.

        Returns:
            The dictionary, whose `cfs` is empty.

        Raises:
            InputError: if the file is empty, or a line is malformed or repeats a token.
        """
        words = Dictionary()
        lines = [item for item in enumerate(read_lines(fname), 1) if item[1].strip()]
        if not lines:
            raise InputError(f"{display_name(fname)} is empty")
        for number, line in lines:
            if not words and line.strip().isdecimal():
                words.num_docs = int(line)
                continue
            id, _, rest = line.partition("\t")
            token, tab, df = rest.rstrip().rpartition("\t")
            if not (id.strip().isdecimal() and tab and df.isdecimal()) or token in words.token2id:
                raise InputError(
                    f"line {number:,} of {display_name(fname)} is not an id, a new token and a "
                    f"count with tabs between them: {line!r:.60}"
                )
            words.token2id[token] = int(id)
            words.dfs[int(id)] = int(df)
        return words


def counts_by_id(bags: Bags, weights: Any = None) -> dict[int, int]:
    """Count the documents that have each id, or else add up its `weights`."""
    totals = np.bincount(bags.ids, weights)
    ids = np.flatnonzero(totals)
    return dict(zip(ids.tolist(), totals[ids].round().astype(np.int64).tolist(), strict=True))


class VocabTransform(Transformation):
    """Gives bags other ids, and drops those that `old2new` lacks."""

    def __init__(self, old2new: Mapping[int, int]) -> None:
        self.old2new = old2new

    def _transform(self, bags: Bags) -> Bags:
        new = self.old2new
        return as_bags(sorted((new[id], n) for id, n in bag if id in new) for bag in listed(bags))
