# What the kernels use of simd.h and the headers built on it. The headers document each name.

from libc.stdint cimport int8_t, int32_t, uint64_t
from libcpp.vector cimport vector


cdef extern from "simd/simd.h" namespace "simd" nogil:
    const int LANES
    const int REGISTERS
    const bint HAS_WRITE_PREFETCH
    uint64_t flush_to_zero()
    void set_float_mode(uint64_t mode)
    void prefetch(const void* address)
    void prefetch_row(const float* row, int length)
    void prefetch_row_to_write(const float* row, int length)

cdef extern from "simd/row_ops.h" namespace "simd" nogil:
    const int MAX_BACKWARD_INPUTS
    const int MAX_FUSED_INPUTS

    ctypedef struct Coefficients:
        const float* values
        int target_stride
        int source_stride

    ctypedef struct PrefetchList:
        float** rows
        int count

    ctypedef struct StepArgs:
        float** outputs
        int n
        const float* labels
        float* scores
        PrefetchList upcoming
        float rate
        const float* output_rates
        float* scores_by_rate

    ctypedef struct CbowContexts:
        float** inputs
        float** updated
        int count
        const float* mean_weights
        const float* masks
        int pitch
        float** buffers

    cppclass RowOps:
        bint trains_outputs
        void begin_step()
        void dots(float** inputs, int m, float** outputs, int n, float* scores, int pitch)
        void set_weighted_sums(float** targets, int m, float** sources, int n, Coefficients)
        void add_weighted_sums(float** targets, int m, float** sources, int n, Coefficients)
        void add_rows(float** targets, float** sources, int m)
        void backward_pass(float**, float**, int m, float**, int n, Coefficients, PrefetchList)
        void backward_widest(float**, float**, float**, int n, Coefficients, PrefetchList)
        void backward_and_update(float**, float**, int m, float**, int n, Coefficients)
        float skipgram_step(float** inputs, float** updated, int m, const StepArgs&)
        float cbow_step(const CbowContexts&, const StepArgs&)
        void merge(float* shared, float* local, float* snapshot, float fraction)
        void prefetch(const float* row)

    RowOps* new_row_ops(int size) except +

cdef extern from "simd/trace.h" namespace "simd" nogil:
    cppclass Trace(RowOps):
        vector[uint64_t] events

cdef extern from "simd/losses.h" namespace "simd" nogil:
    void window_mask(
        float* mask, float* mean_weights, int count, int left, int centre, int right, float slope,
        float total,
    )
    void expand_path(
        const int32_t* nodes, const int8_t* signs, int n, float** bases, int hot, int stride,
        float** rows, float* labels,
    )
    void copy(float* target, const float* source, int count)
    void add_to(float* target, const float* source, int count)
    void multiply(float* products, const float* a, const float* b, int count)
    void label_matrix(float* labels, int m, int pitch, int k, float** masks, float** signs)
    float logistic_gradients(float* scores, const float* labels, int count, float rate)
    float binomial_gradients(float* scores, const int8_t*, const int8_t*, int count, float rate)
    float softmax_gradients(float* scores, int n, int target, float rate)

cdef extern from "simd/adagrad.h" namespace "simd" nogil:
    void split_count(double count, float* exponent, float* fraction)
    void logs_and_weights(float* logs, float* weights, int count, float log_x_max, float alpha)
    float dot(const float* a, const float* b, int length)
    void adagrad_pair(
        float* w, float* u, const float* w_rates, const float* u_rates, float gradient, int length,
        int sums_offset,
    )
