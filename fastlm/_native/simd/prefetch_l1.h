// Prefetches into the first-level cache, for a load that follows soon. `simd::prefetch` stops at
// the second level. This header is apart from simd.h, which takes far longer to compile.
#pragma once

#if defined(__GNUC__)
#define prefetch_l1(address) __builtin_prefetch(address)
#elif defined(_M_X64)
#include <xmmintrin.h>
#define prefetch_l1(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#else
#define prefetch_l1(address) ((void)0)
#endif
