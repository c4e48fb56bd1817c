"""The text encoder."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.counts.transformer import Transformer
from fastlm.models.encoder.examples import MIN_PASSAGES, Examples, TrainingTexts
from fastlm.models.encoder.inference import Inference
from fastlm.models.encoder.job import ContrastiveJob
from fastlm.models.encoder.settings import EncoderSettings, count_epochs
from fastlm.models.encoder.start import add_pretrained
from fastlm.models.encoder.state import EncoderState
from fastlm.models.encoder.vocabulary import first_words, with_new_words, with_pretrained_words
from fastlm.text.bags import ColumnWords
from fastlm.text.batches import list_texts
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.counted import TakesCounts, column_words
from fastlm.text.sources.reader import Source, as_paths, as_texts
from fastlm.text.vocab.lexicon import without_surrogates
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.epochs import Epoch
from fastlm.training.loop import Callback, Hooks, train
from fastlm.training.model import TrainableModel
from fastlm.training.weights import check_pretrained
from fastlm.vectors.word_vectors import WordVectors


@document_settings
@dataclass(kw_only=True, eq=False)
class TextEncoder(
    EncoderSettings, TrainableModel[EncoderSettings, EncoderState], TakesCounts, Transformer
):
    """Embeddings of sentences and documents, for semantic search, clustering and features.

    It learns from your own documents alone, or from pairs such as questions and answers. A text's
    vector is the sum of its words' rows, weighted by TF-IDF, at unit length. The rows start from
    LSA and are trained with a contrastive loss: a span of a document, or its query, must find the
    document among others.

    References:
        Lee, Chang and Toutanova (2019), Latent Retrieval for Weakly Supervised Open Domain
        Question Answering. Van den Oord, Li and Vinyals (2018), Representation Learning with
        Contrastive Predictive Coding.

    Raises:
        SettingError: if a setting is unknown or out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["elk and deer graze in the forest", "tea with buns and jam is served at four"]
        >>> model = fastlm.TextEncoder().fit(texts)
        >>> vectors = model.transform(texts)
        >>> vectors.shape
        (2, 384)
        >>> int((vectors @ model.infer("a bun")).argmax())
        1
    """

    kind = "encoder"
    _mmap = "on request"
    _default_tokenizer = default_tokenizer.WORDS
    _settings_type = EncoderSettings
    _fixed_by_fit = ("vector_size", "stemmer")
    _cached_inference = cast(Inference | None, None)  # an annotation would make it a setting

    def fit(
        self,
        source: Source,
        answers: Source | None = None,
        *,
        pretrained: WordVectors | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "TextEncoder":
        """Choose the vocabulary, start from LSA, and train.

        With fewer than two documents of four words or more, the model keeps its initialisation.

        Args:
            source: the documents, or with `answers` their queries: a `Corpus`, or anything that
                one is made from. Each line, string or list of tokens is a text. Or counts: a sparse
                matrix, bags of (id, count) or a Matrix Market file.
            answers: for each query, the text that it should find: its answer, or its duplicate.
            pretrained: word vectors of any size, which are added to the start. Their frequent
                words join the vocabulary, even if no document has them.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the texts cannot be read or have no word, or if there is not one answer
                for each query.
            SettingError: if `checkpoint` holds another run.
            MemoryLimitError: if the rows do not fit in memory.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(_paths(source, answers), callbacks, checkpoint, progress, ())
        settings = self._settings
        if pretrained is not None:
            check_pretrained(pretrained, None)
        columns = column_words(words)
        source = self._first_documents(source, columns)
        answers = None if answers is None else self._first_documents(answers, columns)
        documents = self._read(_documents(source, answers), progress)
        texts = self._with_queries(documents, None if answers is None else source, progress)
        lexicon = first_words(settings, texts.types, documents.tokenizer)
        examples = Examples(texts, lexicon)
        state = EncoderState.started(settings, lexicon, examples, progress)
        if pretrained is not None:
            lexicon, given = with_pretrained_words(lexicon, settings, pretrained)
            state = state.with_unseen_words(lexicon)
            add_pretrained(state.rows, *given, state.initial_random())
        state.fingerprint = texts.fingerprint
        with self._fitting_columns(columns):
            return self._train(state, examples, hooks)

    def fit_transform(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> Float32s:
        """Fit on documents and return their vectors, reading the source once.

        Args:
            source: the documents, as for `fit`.
            y: ignored. scikit-learn passes it.
            words: as for `fit`.
            progress: show progress bars on stderr.

        Returns:
            What `transform` gives for the same documents.

        Raises:
            InputError: if the documents cannot be read, or have no word.
        """
        columns = column_words(words)
        corpus = self._read(self._first_documents(source, columns), progress)
        self.fit(corpus, progress=progress)
        self._column_words = columns
        return self._output(self._inference().of_corpus(corpus, self.workers), source)

    def update(
        self,
        source: Source,
        answers: Source | None = None,
        *,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "TextEncoder":
        """Train further on new documents or pairs, whose new words join the vocabulary.

        This changes the vectors of all texts, so transform again those that you keep.

        Args:
            source: the documents, or with `answers` their queries, as for `fit`.
            answers: for each query, the text that it should find.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the texts cannot be read or are fewer than two, or if there is not one
                answer for each query.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(_paths(source, answers), callbacks, checkpoint, progress, self.history)
        settings = self._settings
        texts = self._read_more(source, answers, words, progress)
        lexicon = with_new_words(self._lexicon, settings, texts.types)
        examples = Examples(texts, lexicon)
        if len(examples.trainable().bounds) < MIN_PASSAGES:
            raise InputError(
                "training contrasts texts with each other, so an update needs at least two pairs, "
                "or two documents of four words or more"
            )
        state = self._state.grown(settings, lexicon, examples)
        state.fingerprint = texts.fingerprint
        return self._train(state, examples, hooks)

    def resume(
        self,
        source: Source,
        answers: Source | None = None,
        *,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "TextEncoder":
        """Train the remaining epochs of an interrupted `fit` or `update`.

        Args:
            source: the same documents or queries as in that call.
            answers: the same answers as in that call.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the texts differ from those of that call.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(_paths(source, answers), callbacks, checkpoint, progress, self.history)
        settings = self._settings
        texts = self._read_more(source, answers, words, progress)
        state = self._state.resumed(settings, texts.fingerprint)
        return self._train(state, Examples(texts, state.lexicon), hooks)

    def _read_more(
        self, source: Source, answers: Source | None, words: ColumnWords, progress: bool
    ) -> TrainingTexts:
        source = self._new_documents(source, words)
        answers = None if answers is None else self._new_documents(answers, words)
        documents = self._read_new(_documents(source, answers), progress)
        return self._with_queries(documents, None if answers is None else source, progress)

    def _with_queries(
        self, documents: Corpus, queries: Source | None, progress: bool
    ) -> TrainingTexts:
        if queries is None:
            return TrainingTexts(documents)
        return TrainingTexts(documents, self._corpus(queries, documents.tokenizer, progress))

    def _train(self, state: EncoderState, examples: Examples, hooks: Hooks) -> "TextEncoder":
        def after_epoch(epoch: Epoch) -> int:
            hooks.after_epoch(self, epoch)
            return count_epochs(self, len(examples))  # which a callback may change

        passages = examples.trainable()
        epochs = count_epochs(state.settings, len(examples))
        with self._training(state):
            if len(passages.bounds) >= MIN_PASSAGES:
                train(state, ContrastiveJob(state, passages), epochs, after_epoch, hooks.progress)
        return self

    def transform(self, source: Source, *, words: ColumnWords = None) -> Float32s:
        """Return the vector of each text. It has the same bits in any batch and on any threads.

        Args:
            source: a `Corpus`, anything that one is made from, or counts as for `fit`. A bare
                string is a path.
            words: the word of each column of counts. By default, as given to `fit`.

        Returns:
            A row of unit length for each text, so that dot products are cosines. A text with no
            known word gets zeros.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        inference = self._inference()
        texts, unread = list_texts(self._new_documents(source, words))
        if texts:
            vectors = inference.of_texts(texts, self.workers)
        else:
            vectors = inference.of_corpus(self._read_new(as_texts(unread)), self.workers)
        return self._output(vectors, source)

    def infer(self, text: str | Iterable[Word]) -> Float32s:
        """Return the vector of one text, with less overhead than `transform`.

        Args:
            text: a string, a list of tokens, or a list of (id, count).

        Returns:
            The row that `transform` gives the text.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        return self._inference().of_batch([without_surrogates(self._new_document(text))])[0]

    def _inference(self) -> Inference:
        state = self._state
        inference = self._cached_inference  # another thread may replace it
        if inference is None or inference.corrects_spelling != self.correct_spelling:
            inference = self._cached_inference = Inference(state, self.correct_spelling)
        return inference

    def _clear_caches(self) -> None:
        self._cached_inference = None

    def _feature_names(self) -> Iterable[str]:
        return (f"encoder{i}" for i in range(self.vector_size))

    def _store(self, contents: Contents) -> None:
        self._state.store(contents)

    def _restore(self, contents: Contents) -> None:
        self._set_state(EncoderState.restore(contents, self._settings, self._lexicon))


def _paths(source: Source, answers: Source | None) -> list[Path]:
    """List the files that a checkpoint must not replace."""
    return list(map(Path, [*as_paths(source), *as_paths(answers)]))


def _documents(source: Source, answers: Any) -> Source:
    """Return the texts that are to be found. scikit-learn's habit is to put labels second."""
    is_flat = isinstance(answers, list | tuple) or getattr(answers, "ndim", None) == 1
    if is_flat and isinstance(next(iter(answers), None), int | np.integer | np.bool_):
        raise WrongTypeError("`answers` must be texts, not numbers: for labels, use Classifier")
    return source if answers is None else answers
