// The assignment step of k-means, for many short points. A SIMD lane is a point, so none is idle.
#pragma once
#include "../simd/simd.h"

namespace kmeans {

using namespace simd;

constexpr int GROUP = 4;  // vectors of points that share each load of a centroid

// Coordinate d of point i is points[d * count + i], and `count` is a multiple of GROUP * LANES.
static void assign(const float* points, int64_t count, int width, const float* centroids, int k,
                   float* codes, float* distances) {
  for (int64_t first = 0; first < count; first += GROUP * LANES) {
    Vec minimum[GROUP], best[GROUP], squares[GROUP];
    UNROLL for (int g = 0; g < GROUP; g++) minimum[g] = splat(INFINITY), best[g] = splat(0);
    for (int c = 0; c < k; c++) {
      UNROLL for (int g = 0; g < GROUP; g++) squares[g] = splat(0);
      for (int d = 0; d < width; d++) {
        Vec centroid = splat(centroids[c * width + d]);
        UNROLL for (int g = 0; g < GROUP; g++) {
          Vec difference = sub(load(points + d * count + first + g * LANES), centroid);
          squares[g] = simd::fma(difference, difference, squares[g]);
        }
      }
      UNROLL for (int g = 0; g < GROUP; g++) {
        best[g] = if_positive(sub(minimum[g], squares[g]), splat(float(c)), best[g]);
        minimum[g] = simd::min(minimum[g], squares[g]);
      }
    }
    UNROLL for (int g = 0; g < GROUP; g++) {
      store(codes + first + g * LANES, best[g]);
      store(distances + first + g * LANES, minimum[g]);
    }
  }
}

}  // namespace kmeans
