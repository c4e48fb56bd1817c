# The assignment step of k-means: see centroids.h.


cdef extern from "algebra/centroids.h" nogil:
    void assign_centroids "kmeans::assign"(
        const float* points, int64_t count, int width, const float* centroids, int k,
        float* codes, float* distances,
    )


def nearest_centroids(
    const float[:, ::1] points,
    const float[:, ::1] centroids,
    float[::1] codes,
    float[::1] distances,
):
    """Fill `codes` and squared `distances`. Points are columns, and a multiple of 64."""
    cdef uint64_t mode
    with nogil:
        mode = simd.flush_to_zero()
        assign_centroids(
            &points[0, 0], points.shape[1], points.shape[0], &centroids[0, 0], centroids.shape[0],
            &codes[0], &distances[0],
        )
        simd.set_float_mode(mode)
