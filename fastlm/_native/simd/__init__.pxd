# What the training loops use of simd.h and the headers built on it.

from libc.stdint cimport int8_t, int32_t, uint64_t
from libcpp.vector cimport vector


cdef extern from "simd/simd.h" namespace "simd" nogil:
    const int LANES
    const int REGISTERS
    const bint CAN_CLAIM
    uint64_t flush_to_zero()
    void set_float_mode(uint64_t mode)
    void prefetch(const void* address)
    void prefetch_row(const float* row, int length)
    void claim_row(const float* row, int length)

cdef extern from "simd/row_ops.h" namespace "simd" nogil:
    const int MOST_EXCHANGED
    const int MOST_AT_ONCE

    ctypedef struct Mix:
        const float* weights
        int per_target
        int per_source

    ctypedef struct Coming:
        float** rows
        int count

    ctypedef struct Lesson:
        float** outputs
        int n
        const float* labels
        float* scores
        Coming coming
        float rate

    ctypedef struct Contexts:
        float** sources
        float** targets
        int count
        const float* shares
        const float* marks
        int pitch
        float** room

    cppclass RowOps:
        void begin_step()
        void dots(float** inputs, int m, float** outputs, int n, float* scores, int pitch)
        void set_mixes(float** targets, int m, float** sources, int n, Mix mix)
        void add_mixes(float** targets, int m, float** sources, int n, Mix mix)
        void add_rows(float** targets, float** sources, int m)
        void exchange(
            float** inputs, float** errors, int m, float** outputs, int n, Mix steps, Coming coming
        )
        void exchange_most(
            float** inputs, float** errors, float** outputs, int n, Mix steps, Coming coming
        )
        void descend(float** inputs, float** targets, int m, float** outputs, int n, Mix steps)
        float learn(float** inputs, float** targets, int m, const Lesson& lesson)
        float learn_means(const Contexts& contexts, const Lesson& lesson)
        void merge(float* shared, float* own, float* base, float share)
        void prefetch(const float* row)
        bint trains

    RowOps* new_row_ops(int size) except +

cdef extern from "simd/trace.h" namespace "simd" nogil:
    cppclass Trace(RowOps):
        vector[uint64_t] events

cdef extern from "simd/losses.h" namespace "simd" nogil:
    void mark_window(float* marks, float* shares, int count, int left, int centre, int right)
    void mark_window(
        float* marks, float* shares, int count, int left, int centre, int right, int others
    )
    void spell_path(
        const int32_t* nodes, const int8_t* branches, int n, float** homes, int hot, int stride,
        float** rows, float* signs,
    )
    void copy(float* target, const float* source, int count)
    void add_to(float* target, const float* source, int count)
    void label_block(float* labels, int m, int pitch, int k, float** marks, float** signs)
    float logistic_steps(float* scores, const float* labels, int count, float rate)
    float two_way_steps(
        float* scores, const int8_t* highs, const int8_t* lows, int count, float rate
    )
    float softmax_steps(float* scores, int n, int target, float rate)

cdef extern from "simd/adagrad.h" namespace "simd" nogil:
    void split_count(double count, float* exponent, float* fraction)
    void logs_and_weights(float* logs, float* weights, int count, float log_x_max, float alpha)
    float dot(const float* a, const float* b, int length)
    void adagrad_pair(
        float* w, float* u, const float* w_rates, const float* u_rates, float error, int length,
        int sums,
    )
