"""The likeliest labels of some texts, in each of the forms that a prediction call returns."""

cimport cython

from fastlm._native.text.reader cimport to_array

import numpy as np


cdef object INT32 = np.dtype(np.int32), INTP = np.dtype(np.intp)
cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)


@cython.final
cdef class Ranking:
    """Each text's predictions, the best first. `names` has the label of each sorted class."""

    @staticmethod
    def of_arrays(const int32_t[:, :] indices, const float[:, :] probabilities):
        """Undo `arrays`."""
        cdef Ranking ranking = Ranking()
        cdef Py_ssize_t i, j
        ranking.width = indices.shape[1]
        for i in range(indices.shape[0]):
            for j in range(indices.shape[1]):
                if indices[i, j] >= 0:
                    ranking.predictions.push_back(Prediction(indices[i, j], probabilities[i, j]))
            ranking.ends.push_back(ranking.predictions.size())
        return ranking

    def __len__(self):
        return self.ends.size()

    cdef inline int64_t start(self, size_t text) noexcept:
        return self.ends[text - 1] if text else 0

    def extend(self, Ranking other not None):
        cdef int64_t end, offset = self.predictions.size()
        self.predictions.insert(
            self.predictions.end(), other.predictions.begin(), other.predictions.end()
        )
        for end in other.ends:
            self.ends.push_back(offset + end)
        self.width = max(self.width, other.width)

    def arrays(self):
        """Return matrices of the class indices and the probabilities, padded with -1 and 0."""
        cdef vector[int32_t] indices
        cdef vector[float] probabilities
        cdef size_t text, cell
        cdef int64_t i
        indices.resize(self.ends.size() * self.width, -1)
        probabilities.resize(indices.size())
        for text in range(self.ends.size()):
            for i in range(self.start(text), self.ends[text]):
                cell = text * self.width + i - self.start(text)
                indices[cell] = self.predictions[i].index
                probabilities[cell] = self.predictions[i].probability
        shape = self.ends.size(), self.width
        return (
            to_array(indices.data(), indices.size(), INT32).reshape(shape),
            to_array(probabilities.data(), probabilities.size(), FLOAT32).reshape(shape),
        )

    def best(self, classes, classes_or_none):
        """Return an array of each text's best class. The second array ends in a value for none."""
        cdef vector[Py_ssize_t] indices
        cdef size_t text
        indices.resize(self.ends.size(), -1)
        for text in range(self.ends.size()):
            if self.start(text) < self.ends[text]:
                indices[text] = self.predictions[self.start(text)].index
            else:
                classes = classes_or_none
        return classes[to_array(indices.data(), indices.size(), INTP)]

    def labels(self, list names not None):
        """Return a list of labels for each text."""
        cdef size_t text
        cdef int64_t i
        return [
            [names[self.predictions[i].index] for i in range(self.start(text), self.ends[text])]
            for text in range(self.ends.size())
        ]

    def probabilities(self):
        """Return a list of probabilities for each text."""
        cdef size_t text
        cdef int64_t i
        return [
            [self.predictions[i].probability for i in range(self.start(text), self.ends[text])]
            for text in range(self.ends.size())
        ]

    def probability_arrays(self, bint as_doubles):
        """Return an array of probabilities for each text."""
        cdef size_t text
        dtype = FLOAT64 if as_doubles else FLOAT32
        return [self.probability_array(text, dtype) for text in range(self.ends.size())]

    cdef object probability_array(self, size_t text, dtype):
        cdef vector[float] floats
        cdef vector[double] doubles
        cdef int64_t i, count = self.ends[text] - self.start(text)
        cdef const Prediction* own = self.predictions.data() + self.start(text)
        if dtype is FLOAT64:
            doubles.resize(count)
            for i in range(count):
                doubles[i] = own[i].probability
            return to_array(doubles.data(), count, dtype)
        floats.resize(count)
        for i in range(count):
            floats[i] = own[i].probability
        return to_array(floats.data(), count, dtype)

    def pairs(self, list names not None):
        """Return the probability and the label of each prediction."""
        cdef Prediction each
        return [(each.probability, names[each.index]) for each in self.predictions]
