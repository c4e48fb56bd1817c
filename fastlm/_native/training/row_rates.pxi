# A learning rate for each word's rows. models/word2vec/rates.py has the rule.

@cython.final
cdef class RateFactors(CacheLinePadded):
    """One thread's view of some `RowRates`: each word's rate, as a multiple of the common one."""

    cdef:
        const uint8_t[::1] levels
        const float[::1] scales, powers
        vector[float] factors  # of each level, at the present common rate
        float weight_decay

    def __init__(self, rates):
        self.levels, self.scales, self.powers, self.weight_decay = rates
        self.factors.resize(self.scales.shape[0])

    cdef void set_common_rate(self, float rate) noexcept nogil:
        cdef int level
        for level in range(self.scales.shape[0]):
            self.factors[level] = self.scales[level] * expf((self.powers[level] - 1) * logf(rate))

    cdef inline float of_word(self, int32_t word) noexcept nogil:
        return self.factors[self.levels[word]]

    cdef inline void look_up(self, float* factors, const int32_t* words, int count) noexcept nogil:
        cdef int i
        for i in range(count):
            factors[i] = self.of_word(words[i])
