"""scikit-learn's linear SVM on TF-IDF, for any number of labels.

`LinearSVC` holds a dense row of weights for each label. One versus all, its labels share nothing,
so they are fitted in groups, and only each test text's best label is kept. The time is in CPU
seconds, which is what one call would take: it uses one core.
"""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import harness
import numpy as np

LABELS_PER_GROUP = 200


def time_svm(features: dict, train, test, threads: int = 1) -> harness.Measured:
    """Its result is the precision at 1. `features` are arguments of `TfidfVectorizer`."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    warnings.simplefilter("ignore")  # about so many classes
    start = time.thread_time()
    vectorizer = TfidfVectorizer(sublinear_tf=True, **features)
    rows = vectorizer.fit_transform(train[0])
    binarizer = MultiLabelBinarizer(sparse_output=True)
    marks = binarizer.fit_transform(train[1])
    seconds = time.thread_time() - start
    test_rows = vectorizer.transform(test[0])

    def fit_group(labels):
        start = time.thread_time()
        if marks.nnz > marks.shape[0]:
            svm = OneVsRestClassifier(LinearSVC()).fit(rows, marks[:, labels])
        else:  # the other labels are one more class, which comes last
            classes = np.where(np.isin(marks.indices, labels), marks.indices, marks.shape[1])
            svm = LinearSVC().fit(rows, classes)
        seconds = time.thread_time() - start
        scores = svm.decision_function(test_rows)
        scores = scores[:, : len(labels)] if scores.ndim > 1 else np.column_stack([-scores, scores])
        return seconds, scores.max(1), labels[scores.argmax(1)]

    count = marks.shape[1]
    groups = np.array_split(np.arange(count), -(-count // LABELS_PER_GROUP))
    with ThreadPoolExecutor(threads) as pool:
        times, scores, labels = zip(*pool.map(fit_group, groups), strict=True)
    best = np.take_along_axis(np.array(labels), np.argmax(scores, 0)[None], 0)[0]
    hits = [label in own for label, own in zip(binarizer.classes_[best], test[1], strict=True)]
    return harness.Measured(np.mean(hits), seconds + sum(times), harness.peak_mb())
