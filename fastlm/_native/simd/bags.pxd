# What the classifier's loops use of bags.h.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "simd/bags.h" namespace "simd" nogil:
    ctypedef struct Entry:
        int32_t row
        float weight

    ctypedef struct Member:
        int32_t row

    ctypedef struct Guess:
        float chance
        int32_t label

    cppclass Best:
        Guess* heap
        int size, most
        bint admits(float chance)
        void add(Guess guess)
        void sort()

    void sum_bag[T](
        float* out, const void* rows, int64_t stride, int size, const T* bag, int64_t n,
        int64_t reach,
    )
    void spread_bag[T](
        const float* step, float* matrix, int64_t stride, int size, const T* bag, int64_t n
    )
    void scale(float* values, int count, float factor)
    float sum_of_sizes(const float* values, int count)
    float softmax(float* scores, int n, float factor)
    float hinge_steps(float* scores, const float* signs, int n, float margin, float rate)
    int count_bits(uint32_t bits)
    uint32_t remainder_of(uint32_t hashed, uint64_t inverse, uint32_t divisor)
