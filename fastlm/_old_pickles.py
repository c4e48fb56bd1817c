"""Opens the pickles of releases up to 0.2.0, which hold the attributes that objects had then.

An import hook answers for the modules that they name. There, a public class is today's, and an
internal one only keeps its data. A public object turns those data into the contents
of a version 2 file, and loads those. Later pickles hold such a file, so this module is complete.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import fastlm

Attributes = dict[str, Any]

# The modules that pickles name, by package.
_MODULES = {
    "_native.classifier": "records",
    "classifier": "features model network scores settings state",
    "compat": "building callbacks doc2vec fasttext_models keyedvectors lines phrase_scores phrases "
    "preprocessing subword_vectors subwords vectorizer watched word2vec",
    "counts": "bag_of_words catalogue cells cooccurrence index tfidf weigher",
    "doc2vec": "model settings weights",
    "evaluate": "analogies confusion retrieval similarities",
    "glove": "model settings weights",
    "laws": "benford heaps zipf",
    "lda": "model topics",
    "lsa": "model",
    "ngram": "model scores trie",
    "plots": "maps topics",
    "subwords": "exchange layout model settings weights",
    "text": "corpus encoder lexicon phrase_table phrases tokenizers vocabulary",
    "training": "epochs frozen state",
    "vectors": "approximate coded fasttext_file index lists quantised subwords table wordvectors",
    "word2vec": "model settings weights",
}
# Internal classes, by whether a pickle holds their arguments or their attributes.
_TUPLES = """Encoded FastTextFile Features Grams Hashing Header Layout Level Lexicon Lists NGramRows
    PhraseTable Scan Subwords VectorTable _Ranker"""
_OBJECTS = """Catalogue ClassifierSettings ClassifierState CodedRows Codes ComposedRows
    Doc2VecSettings DocumentWeights FastTextSettings Frozen GloveSettings GloveWeights Halves
    Network Quantised Scheme Search State SubwordWeights Topics Trie Weigher Word2VecSettings
    Word2VecWeights _InputRows _load_on_instance"""
# Where names are today, if not at the top of their public package.
_MOVED = {
    "ClassifierScores": "evaluate.ClassifierScores",
    "LabelScores": "evaluate.LabelScores",
    "LoadedModel": "compat.fasttext.model.UnsupervisedModel",
    "Supervised": "compat.fasttext.model.SupervisedModel",
    "_Engine": "models.word2vec.model.Word2Vec",
    "_TagVectors": "compat.KeyedVectors",
    **{name: f"compat.gensim.phrases.{name}" for name in ("npmi_scorer", "original_scorer")},
    **{name: f"compat.gensim.preprocessing.{name}" for name in ("deaccent", "tokenize")},
}
# A model's attributes that are not settings. Any others are the user's, and are kept.
_LEARNT = """_adopted _borrowed _catalogue _cells _columns _connectors _counted_here _counts
    _discounts _documents _finder _fingerprint _first_epoch _fitted_with _frozen _history _inference
    _lexicon _offsets _predictors _ranker _scales _shown _spaced _state _stopped _terms _tokenizer
    _topics _trie _values _vectors _vocabulary _weigher _weights _width catalogue cells counted_here
    history sizes"""
_ADAPTER = """_added _asked _assigned _attributes _counts _found _loss_offset _mode _ngrams
    _raw_vocab _sample_count _scan _scores _sizes _vocab load native"""
_taught: set[type] = set()


class OldTuple(tuple[Any, ...]):
    """The arguments that an internal object was made of."""

    def __new__(cls, *arguments: Any) -> "OldTuple":
        return super().__new__(cls, arguments)


class OldObject:
    """The attributes of an internal object."""


class OldModuleFinder:
    """Gives each old module a `__getattr__` for its old names, and makes up those that are gone."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("fastlm."):
            return None
        inner = name.removeprefix("fastlm.")
        package, _, module = inner.rpartition(".")
        if inner not in _MODULES and module not in _MODULES.get(package, "").split():
            return None
        specs = (f.find_spec(name, path) for f in sys.meta_path if type(f) is not type(self))
        spec: Any = next((spec for spec in specs if spec and spec.loader), None)
        if spec is None:
            loader: Any = SimpleNamespace(exec_module=lambda module: None)
            spec = ModuleSpec(name, loader, is_package=True)
        spec.loader.create_module = _create_module
        return spec


def _create_module(spec: ModuleSpec) -> ModuleType:
    module = ModuleType(spec.name)
    if spec.name.removeprefix("fastlm.") not in _MODULES:
        vars(module)["__getattr__"] = partial(_look_up, spec.name)
    return module


def _look_up(module: str, name: str) -> Any:
    found = None if name.startswith("__") else _find(module.split(".")[1], name)
    if found is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    _teach_classes()
    return found


def _find(package: str, name: str) -> Any:
    if name in _TUPLES.split() or name in _OBJECTS.split():
        return OldTuple if name in _TUPLES.split() else OldObject
    special = {
        "CellStore": SimpleNamespace(of=OldTuple),
        "Corpus": SimpleNamespace(holding=_corpus, _from_parts=_corpus),
        "WatchedDict": dict,
        "_map_again": _mapped_classifier,
    }
    if name in special:
        return special[name]
    if name in _MOVED:
        module, _, name = _MOVED[name].rpartition(".")
        return getattr(import_module(f"fastlm.{module}"), name)
    home = f"fastlm.{package}" if package in ("compat", "evaluate", "laws", "plots") else "fastlm"
    return getattr(import_module(home), name, None)


def _teach_classes() -> None:
    """Let today's classes, and users' subclasses of them, take the attributes of old objects.

    A pickle names an old module before it sets any old attributes, so this is early enough.
    """
    from fastlm.text.model import TextModel

    _teach(TextModel, _model, "_fitted_with")
    _teach(fastlm.Tokenizer, _tokenizer, "name")
    _teach(fastlm.Vocabulary, _vocabulary, "text")
    for kind in (fastlm.WordVectors, fastlm.VectorIndex):
        _teach(kind, _vectors, "tokenizer")
    if compat := sys.modules.get("fastlm.compat"):
        for name in ("KeyedVectors", "Word2Vec", "Phrases", "Phraser"):
            _teach(getattr(compat, name), _adapter, "native", "_found")
    if sklearn := sys.modules.get("fastlm.compat.sklearn"):
        _teach(sklearn.SentenceVectorizer, _sentence_vectorizer, "vectors_")
    if fasttext := sys.modules.get("fastlm.compat.fasttext.model"):
        _teach(fasttext.UnsupervisedModel, _fasttext_adapter, "native")


def _teach(kind: Any, migrate: Callable[[Any, Attributes], Attributes], *signs: str) -> None:
    """`migrate` rebuilds an object whose state has one of the `signs`, and returns what is left."""
    for subclass in kind.__subclasses__():
        if "__setstate__" in vars(subclass) or subclass.__subclasses__():
            _teach(subclass, migrate, *signs)
    if kind in _taught:
        return
    usual = getattr(kind, "__setstate__", lambda self, state: self.__dict__.update(state))

    def set_state(self: Any, state: Attributes) -> None:
        is_old = "attributes" not in state and any(sign in state for sign in signs)
        usual(self, migrate(self, dict(state)) if is_old else state)

    kind.__setstate__ = set_state
    _taught.add(kind)


def _contents(kind: str) -> Any:
    from fastlm.io.container import Contents

    return Contents(kind)


def _our_class(self: Any) -> Any:
    return next(kind for kind in type(self).__mro__ if kind.__module__.startswith("fastlm."))


def _become(self: Any, contents: Any, function: Any) -> None:
    vars(self).update(vars(_our_class(self)._from_contents(contents, function)))


def _without(old: Attributes, names: str) -> Attributes:
    return {name: value for name, value in old.items() if name not in names.split()}


def _vocabulary(self: Any, old: Attributes) -> Attributes:
    return vars(fastlm.Vocabulary(old["text"], old["offsets"], old["counts"], old["integer"]))


def _tokenizer(self: Any, old: Attributes) -> Attributes:
    file = _contents("tokenizer")
    file.facts.update(tokenizer=old["name"], tokenizer_edition=old.get("edition", 1))
    file.facts["phrase_passes"] = len(old["phrases"])
    for number, (words, *arrays, delimiter) in enumerate(old["phrases"]):
        prefix = f"phrases{number}_"
        words._store(file, prefix)
        file.facts[prefix + "delimiter"] = delimiter
        _add_arrays(file, prefix + "{}", "parts cuts scores", arrays)
    return vars(fastlm.Tokenizer._restore(file, old["function"]))


def _add_arrays(file: Any, pattern: str, names: str, arrays: Any) -> None:
    file.arrays.update(zip(map(pattern.format, names.split()), arrays, strict=True))


def _corpus(encoded: OldTuple, tokenizer: Any, labels: Any = None) -> Any:
    file = _contents("corpus")
    tokenizer._store(file)
    parts = {"": encoded, "label_": labels and (labels.ids, labels.offsets, labels.vocabulary)}
    for prefix, part in parts.items():
        if part:
            _add_arrays(file, prefix + "{}", "ids offsets", part[:2])
            part[2]._store(file, prefix)
    return fastlm.Corpus._from_contents(file, tokenizer.function)


def _mapped_classifier(kind: Any, path: str, version: Any, tokenizer: Any, prefix: str) -> Any:
    from fastlm.io.saved import from_pickle

    return from_pickle("Classifier", (path, version, {"label_prefix": prefix}), tokenizer, kind)


def _vectors(self: Any, old: Attributes) -> Attributes:
    file = _contents(self.kind)
    words, rows, subwords = old.get("table") or (old["vocabulary"], old["_matrix"], None)
    words._store(file)
    old["tokenizer"]._store(file)
    if subwords:
        ngrams, matrix, file.arrays["ngram_center"], encoding = subwords
        _store_ngrams(file, ngrams, encoding)
        _store_rows(file, "input_weights", matrix)
    if hasattr(rows, "own"):  # rows of a fastText file, which were composed on demand
        from fastlm.vectors.subword_rows import SubwordVectors

        composer: Any = SubwordVectors.restore(file, matrix.shape[1])
        rows = composer.means(rows.words, rows.own)
    _store_rows(file, "vectors", rows)
    if search := old.get("_search"):
        file.facts["search"] = vars(search)
        file.arrays["scales"] = search.scales
        _add_arrays(file, "list_{}", "centres codebook offsets members codes", search.lists)
    _become(self, file, old["tokenizer"].function)
    return _without(old, "table tokenizer vocabulary _matrix _scales _search")


def _store_ngrams(file: Any, ngrams: OldTuple, encoding: str = "utf-8") -> None:
    hashing, file.arrays["ngram_hashes"], file.arrays["ngram_rows"], from_fasttext = ngrams
    file.facts["ngrams"] = dict(zip(("min_n", "max_n", "buckets"), hashing, strict=True))
    file.facts["ngrams"].update(from_fasttext=from_fasttext, encoding=encoding)


def _store_rows(file: Any, name: str, rows: Any) -> None:
    if not isinstance(rows, OldObject):
        file.arrays[name] = rows
        return
    parts = [vars(part) for part in vars(rows)["parts"]]
    size = next(part.get("values", part.get("mean")) for part in parts).shape[-1]
    file.facts[f"{name}_parts"] = {"count": len(parts), "shape": (None, size)}
    for number, part in enumerate(parts):
        prefix = f"{name}{number}_"
        file.facts[prefix + "exponent"] = part.pop("exponent", None)
        for key, array in part.items():
            stored = array.astype("f2") if key in ("centroids", "axes", "mean") else array
            file.arrays[prefix + key.replace("values", "halves")] = stored


def _model(self: Any, old: Attributes) -> Attributes:
    kept = _without(old, _LEARNT) | old.get("_borrowed", {})
    lexicon = old.get("_lexicon") or [old.get(n) for n in ("_vocabulary", "_tokenizer", "_stopped")]
    words, tokenizer, stopped = lexicon
    if words is None:
        return kept
    fitted_with = vars(old["_state"].settings) if "_shown" in old else {}
    given = kept | fitted_with | old["_fitted_with"]
    names = _our_class(self).__dataclass_fields__.keys() & given.keys()
    settings = _without({name: given[name] for name in names}, "tokenizer temp_dir")
    if not isinstance(settings["stop_words"], str | None):
        settings["stop_words"] = list(stopped)
    file = _contents(self.kind)
    file.facts["settings"] = settings
    words._store(file)
    tokenizer._store(file)
    if self.kind == "classifier":
        _store_classifier(file, old["_state"])
    elif "_first_epoch" in old or "_state" in old:
        _store_embedding(file, old)
    else:
        _store_count_model(file, {name.lstrip("_"): value for name, value in old.items()})
    _become(self, file, tokenizer.function)
    shown = {"vectors": old.get("_vectors") or (old.get("_shown") or (None, None))[1]}
    if self.kind == "doc2vec":
        shown["document_vectors"] = old["_documents"]
    # Vectors that differ from those derived anew are the user's edits.
    edited = {k: v for k, v in shown.items() if v is not None and _differ(v, getattr(self, k))}
    return kept | {"edited vectors": edited} if edited else kept


def _differ(first: Any, second: Any) -> bool:
    return first.matrix.shape != second.matrix.shape or (first.matrix != second.matrix).any()


def _store_embedding(file: Any, old: Attributes) -> None:
    import numpy as np

    from fastlm.models.counts.document_store import DocumentStore

    first = {name.lstrip("_"): value for name, value in old.items()}  # as version 0.1.0 had it
    state = vars(old["_state"]) if "_state" in old else first
    weights, frozen = state["weights"], state["frozen"]
    run = {"first_epoch": state["first_epoch"], "data": state["fingerprint"]}
    run["tokens"] = state.get("most_tokens", file.arrays["word_counts"].sum())
    file.facts.update(run=run, history=list(map(vars, state["history"])), frozen_plain=frozen.plain)
    file.facts["recipe_edition"] = state.get("edition", 1)
    file.facts["corpus_sizes"] = state.get("corpus_sizes", state.get("sizes", (0, 0)))
    file.arrays.update({f"locks_{name}": own for name, own in (state.get("locks") or {}).items()})
    size = weights.size
    file.arrays["frozen"] = frozen.mask
    file.arrays["vectors"] = np.zeros((len(frozen.mask), size), np.float32)  # only these are read:
    file.arrays["vectors"][frozen.mask != 0] = frozen.vectors
    for name in ("input", "output", "node", "document"):
        if (matrix := getattr(weights, f"{name}s", None)) is not None:
            file.arrays[f"{name}_weights"] = matrix[:, :size]
    if file.kind == "glove":
        for name, matrix, bias in (("input", weights.inputs, 0), ("output", weights.outputs, 1)):
            sums = matrix[:, weights._sums :]
            parts = matrix[:, size + bias], sums[:, :size], sums[:, size + bias]
            _add_arrays(file, name + "_{}", "biases weight_sums bias_sums", parts)
    elif file.kind == "fasttext":
        _, file.arrays["word_rows"], ngrams, _ = weights._layout
        _store_ngrams(file, ngrams)
    elif file.kind == "doc2vec":
        _, tags, texts = weights._layout
        tags._store(file, "tag_")
        DocumentStore(len(tags), None, texts).store(file)


def _store_classifier(file: Any, state: Any) -> None:
    network = state.network
    grams, _, file.arrays["buckets"], _, idf, file.facts["is_pruned"] = network.features
    names = ["min_n", "max_n", "word_ngrams", "buckets", "fold", "as_fasttext"]
    file.facts["grams"] = dict(zip(names, grams, strict=True))
    names = ["objective", "vector_size", "epochs", "learning_rate"]
    file.facts["worked_out"] = {name: getattr(state.settings, name) for name in names}
    file.facts.update(history=list(map(vars, state.history)), data=state.fingerprint)
    file.facts.update(objective=network.objective, labels=network.labels)
    arrays = {"idf": idf, "label_counts": network.counts, "output_weights": network.outputs}
    file.arrays.update({name: array for name, array in arrays.items() if array is not None})
    norms: Any = getattr(network.inputs, "norms", None)
    for name, matrix in (("input", network.inputs), ("norm", norms)):
        if hasattr(matrix, "codes"):
            _add_arrays(file, name + "_{}", "codes centroids", (matrix.codes, matrix.centroids))
            file.facts[f"{name}_width"] = matrix.width
        elif matrix is not None:
            file.arrays[f"{name}_weights"] = matrix


def _store_count_model(file: Any, old: Attributes) -> None:
    import numpy as np

    from fastlm.models.counts.document_store import DocumentStore

    if weigher := old.get("weigher"):
        file.facts.update(vars(weigher), scheme=vars(weigher.scheme))
        file.arrays["document_frequencies"] = weigher.frequencies
    if catalogue := old.get("catalogue"):
        DocumentStore(catalogue.size, catalogue.ids, catalogue.texts).store(file)
    if file.kind == "index":
        names = "offsets documents counts"
        _add_arrays(file, "posting_{}", names, map(old.get, names.split()))
    elif file.kind == "lsa":
        arrays = old["terms"], old["values"], old["documents"]
        _add_arrays(file, "{}", "vectors singular_values document_vectors", arrays)
    elif file.kind == "lda":
        topics, history = old["topics"], [list(vars(epoch).values()) for epoch in old["history"]]
        file.arrays.update(topic_counts=topics.counts, alphas=topics.alphas, columns=old["columns"])
        file.facts.update(beta=topics.beta, width=old["width"], history=history)
    elif file.kind == "ngram":
        file.facts.update(levels=len(old["trie"].levels), backs_off=old["trie"].backs_off)
        for order, level in enumerate(old["trie"].levels, 1):
            _add_arrays(file, f"{{}}_{order}", "keys logs backoffs", level)
        file.arrays["discounts"] = np.array(old["discounts"], np.float64).reshape(-1, 3)
    elif file.kind == "cooccurrence":
        (pieces,) = old["cells"]
        file.facts["counted_here"] = old.get("counted_here", False)
        file.arrays["cells"] = np.concatenate([np.empty((0, 16), np.uint8), *pieces])
        file.arrays["piece_offsets"] = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    elif file.kind == "phrases" and not isinstance(old["connector_words"], str | None):
        file.facts["settings"]["connector_words"] = old["connectors"]


def _adapter(self: Any, old: Attributes) -> Attributes:
    attributes = _without(old, _ADAPTER)
    state = {"attributes": attributes, "native": old.get("native")}
    if "_found" in old:  # phrases
        edited = old.get("_vocab")
        vocab = (
            fastlm.Vocabulary.of([*edited], [*edited.values()]) if edited else old.get("_counts")
        )
        return state | {"vocab": vocab, "phrasegrams": old.get("_scores")}
    if "wv" not in old:  # vectors
        attributes.setdefault("vectors_lockf", type(self)(1).vectors_lockf)
        state["expandos"] = _without(old.get("_attributes", {}), "count")
        return state | {"hashing": old.get("_asked"), "has_tags": False}
    if "dv" in old:
        old["dv"]._has_tags = True
    sizes = old.get("_sizes") or getattr(old["native"]._current_state, "corpus_sizes", (0, 0))
    attributes["corpus_count"], attributes["corpus_total_words"] = sizes
    if old.get("_raw_vocab") is not None:
        attributes["raw_vocab"] = old["_raw_vocab"]
    names = ["types", "tokenizer", "fingerprint", "tags", "chosen"]
    state["scan"] = dict(zip(names, old.get("_scan", ()), strict=False))
    return state | {
        "sample_count": old.get("_sample_count"),
        "loss_offset": old.get("_loss_offset", 0.0),
    }


def _fasttext_adapter(self: Any, old: Attributes) -> Attributes:
    from fastlm.formats.fasttext import FastTextFile, Header, QuantisedMatrix

    def matrix(rows: Any) -> Any:
        if not isinstance(rows, OldObject):
            return rows
        return QuantisedMatrix(**{key: matrix(value) for key, value in vars(rows).items()})

    kept = _without(old, "_file _names _ngrams _vectors _word_ids labels words")
    if "_file" in old and "input" not in old:  # it was loaded, and not trained
        header, *others = map(matrix, old["_file"])
        kept["_loaded_file"] = FastTextFile(Header(*header), *others)
    return kept


def _sentence_vectorizer(self: Any, old: Attributes) -> Attributes:
    if "unseen_weight_" not in old:
        old["unseen_weight_"] = old.pop("_unseen_weight", old["weights_"].dtype.type(1))
        if old.pop("_edition", 1) == 1 and isinstance(old["tokenizer"], str):
            old["tokenizer"] = fastlm.Tokenizer(old["tokenizer"], edition=1)
    return old
