# What the kernels use of bags.h.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "simd/bags.h" namespace "simd" nogil:
    ctypedef struct BagEntry:
        int32_t row
        float weight

    ctypedef struct UnweightedEntry:
        int32_t row

    ctypedef struct ScoredLabel:
        float probability
        int32_t label

    cppclass TopLabels:
        int size
        void reset(ScoredLabel* buffer, int k)
        bint admits(float probability)
        void add(ScoredLabel candidate)
        void sort()

    void sum_bag[T](
        float* out, const void* rows, int64_t stride, int size, const T* bag, int64_t n,
        int64_t bound,
    )
    void add_to_bag[T](
        const float* gradient, float* matrix, int64_t stride, int size, const T* bag, int64_t n
    )
    void scale(float* values, int count, float factor)
    float l1_norm(const float* values, int count)
    float softmax(float* scores, int n, float factor)
    float squared_hinge_gradients(
        float* scores, const float* signs, int n, float margin, float rate
    )
    int popcount(uint32_t bits)
    uint32_t fast_modulo(uint32_t hashed, uint64_t inverse, uint32_t divisor)
