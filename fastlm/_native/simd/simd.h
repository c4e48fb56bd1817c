// The vector type and its primitives: all that differs between instruction sets.
//
//   store_sums(p, a, b, c, d)    stores the sum of the lanes of each of the four
//   shift_to_exponent(a)         moves the low 9 bits of each lane into its sign and exponent
//   if_positive(x, a, b)         is a in the lanes where x > 0, and b elsewhere
//   load_bytes(p)                converts one signed byte for each lane
//   rsqrt(a)                     is 1 / sqrt(a), good to 11 bits
//   prefetch_to_write(p)         prefetches a cache line for writing, if `has_write_prefetch()`
//
// Loads and stores need no alignment, but rows are faster for having it.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

#if defined(_MSC_VER)
#define INLINE static __forceinline
#define UNROLL
#define NO_UNROLL
#define INLINED
#else
#define INLINE static inline __attribute__((always_inline))
#define INLINED __attribute__((always_inline))
#if defined(__SANITIZE_ADDRESS__)  // with a check on each access, unrolled loops compile for minutes
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define NO_UNROLL _Pragma("GCC unroll 1")
#endif

#if defined(__x86_64__) || defined(_M_X64)
#define SIMD_X86
#if defined(__GNUC__) && !defined(__clang__)  // GCC 12 warns about its own AVX-512 intrinsics
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#if defined(_MSC_VER)
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace simd {

#if defined(SIMD_X86)

#if defined(__AVX512F__)
using Vec = __m512;
constexpr int LANES = 16, REGISTERS = 32;
#define OP(name) _mm512_##name##_ps
INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Vec rsqrt(Vec a) { return _mm512_rsqrt14_ps(a); }
INLINE Vec if_positive(Vec x, Vec a, Vec b) {
  return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, _mm512_setzero_ps(), _CMP_GT_OQ), b, a);
}
INLINE Vec shift_to_exponent(Vec a) {
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
}
INLINE Vec load_bytes(const int8_t* p) {
  __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(p));
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(bytes));
}
INLINE __m128 fold_to_four(Vec a) {
  __m256 half = _mm256_add_ps(_mm512_castps512_ps256(a), _mm512_extractf32x8_ps(a, 1));
  return _mm_add_ps(_mm256_castps256_ps128(half), _mm256_extractf128_ps(half, 1));
}
#elif defined(__AVX2__)
using Vec = __m256;
constexpr int LANES = 8, REGISTERS = 16;
#define OP(name) _mm256_##name##_ps
INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Vec rsqrt(Vec a) { return _mm256_rsqrt_ps(a); }
INLINE Vec if_positive(Vec x, Vec a, Vec b) {
  return _mm256_blendv_ps(b, a, _mm256_cmp_ps(x, _mm256_setzero_ps(), _CMP_GT_OQ));
}
INLINE Vec shift_to_exponent(Vec a) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}
INLINE Vec load_bytes(const int8_t* p) {
  __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(p));
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes));
}
INLINE __m128 fold_to_four(Vec a) {
  return _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
}
#else
using Vec = __m128;
constexpr int LANES = 4, REGISTERS = 16;
#define OP(name) _mm_##name##_ps
INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm_add_ps(_mm_mul_ps(a, b), c); }
INLINE Vec rsqrt(Vec a) { return _mm_rsqrt_ps(a); }
INLINE Vec if_positive(Vec x, Vec a, Vec b) {
  Vec mask = _mm_cmpgt_ps(x, _mm_setzero_ps());
  return _mm_or_ps(_mm_and_ps(mask, a), _mm_andnot_ps(mask, b));
}
INLINE Vec shift_to_exponent(Vec a) {
  return _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a), 23));
}
INLINE Vec load_bytes(const int8_t* p) {
  int32_t four;
  std::memcpy(&four, p, 4);
  __m128i twice = _mm_unpacklo_epi8(_mm_cvtsi32_si128(four), _mm_cvtsi32_si128(four));
  return _mm_cvtepi32_ps(_mm_srai_epi32(_mm_unpacklo_epi16(twice, twice), 24));
}
INLINE __m128 fold_to_four(Vec a) { return a; }
#endif

INLINE Vec splat(float a) { return OP(set1)(a); }
INLINE Vec load(const float* p) { return OP(loadu)(p); }
INLINE void store(float* p, Vec a) { OP(storeu)(p, a); }
INLINE Vec add(Vec a, Vec b) { return OP(add)(a, b); }
INLINE Vec sub(Vec a, Vec b) { return OP(sub)(a, b); }
INLINE Vec mul(Vec a, Vec b) { return OP(mul)(a, b); }
INLINE Vec div(Vec a, Vec b) { return OP(div)(a, b); }
INLINE Vec min(Vec a, Vec b) { return OP(min)(a, b); }
INLINE Vec max(Vec a, Vec b) { return OP(max)(a, b); }
INLINE Vec abs(Vec a) { return OP(andnot)(splat(-0.f), a); }
INLINE float sum(Vec a) {
  __m128 four = fold_to_four(a), two = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(two, _mm_shuffle_ps(two, two, 1)));
}
INLINE void store_sums(float* p, Vec a, Vec b, Vec c, Vec d) {
  Vec ab = add(OP(unpacklo)(a, b), OP(unpackhi)(a, b));
  Vec cd = add(OP(unpacklo)(c, d), OP(unpackhi)(c, d));
  _mm_storeu_ps(p, fold_to_four(add(OP(shuffle)(ab, cd, 0x44), OP(shuffle)(ab, cd, 0xEE))));
}
#undef OP

#if !defined(_MSC_VER)  // volatile, since GCC deletes a loop that only calls the intrinsic
INLINE void prefetch(const void* p) { __asm__ volatile("prefetcht1 (%0)" : : "r"(p)); }
INLINE void prefetch_to_write(const void* p) { __asm__ volatile("prefetchw (%0)" : : "r"(p)); }
INLINE bool has_write_prefetch() {  // Intel's can from Broadwell on
  unsigned a, b, c, d;
  return __get_cpuid(0x80000001, &a, &b, &c, &d) && c >> 8 & 1;
}
#else
INLINE void prefetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T1); }
INLINE void prefetch_to_write(const void* p) { _m_prefetchw(const_cast<void*>(p)); }
INLINE bool has_write_prefetch() {
  int registers[4];
  __cpuid(registers, 0x80000001);
  return registers[2] >> 8 & 1;
}
#endif
INLINE uint64_t float_mode() { return _mm_getcsr(); }
INLINE void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
constexpr uint64_t FLUSH_TO_ZERO = 0x8040;  // the FTZ and DAZ bits

#elif defined(__aarch64__)

using Vec = float32x4_t;
constexpr int LANES = 4, REGISTERS = 32;
INLINE Vec splat(float a) { return vdupq_n_f32(a); }
INLINE Vec load(const float* p) { return vld1q_f32(p); }
INLINE void store(float* p, Vec a) { vst1q_f32(p, a); }
INLINE Vec add(Vec a, Vec b) { return vaddq_f32(a, b); }
INLINE Vec sub(Vec a, Vec b) { return vsubq_f32(a, b); }
INLINE Vec mul(Vec a, Vec b) { return vmulq_f32(a, b); }
INLINE Vec div(Vec a, Vec b) { return vdivq_f32(a, b); }
INLINE Vec min(Vec a, Vec b) { return vminq_f32(a, b); }
INLINE Vec max(Vec a, Vec b) { return vmaxq_f32(a, b); }
INLINE Vec abs(Vec a) { return vabsq_f32(a); }
INLINE Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
INLINE Vec rsqrt(Vec a) {
  Vec rough = vrsqrteq_f32(a);
  return mul(rough, vrsqrtsq_f32(mul(a, rough), rough));
}
INLINE Vec if_positive(Vec x, Vec a, Vec b) { return vbslq_f32(vcgtzq_f32(x), a, b); }
INLINE Vec shift_to_exponent(Vec a) {
  return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23));
}
INLINE Vec load_bytes(const int8_t* p) {
  uint32_t four;
  std::memcpy(&four, p, 4);
  return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(four)))));
}
INLINE float sum(Vec a) { return vaddvq_f32(a); }
INLINE void store_sums(float* p, Vec a, Vec b, Vec c, Vec d) {
  store(p, vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)));
}

INLINE void prefetch(const void* p) { __asm__ volatile("prfm pldl2keep, [%0]" : : "r"(p)); }
INLINE void prefetch_to_write(const void* p) { __asm__ volatile("prfm pstl2keep, [%0]" ::"r"(p)); }
INLINE bool has_write_prefetch() { return true; }
INLINE uint64_t float_mode() {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
INLINE void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
constexpr uint64_t FLUSH_TO_ZERO = 1 << 24;

#else

using Vec = float;
constexpr int LANES = 1, REGISTERS = 16;
INLINE Vec splat(float a) { return a; }
INLINE Vec load(const float* p) { return *p; }
INLINE void store(float* p, Vec a) { *p = a; }
INLINE Vec add(Vec a, Vec b) { return a + b; }
INLINE Vec sub(Vec a, Vec b) { return a - b; }
INLINE Vec mul(Vec a, Vec b) { return a * b; }
INLINE Vec div(Vec a, Vec b) { return a / b; }
INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }
INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
INLINE Vec abs(Vec a) { return std::fabs(a); }
INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
INLINE Vec rsqrt(Vec a) { return 1 / std::sqrt(a); }
INLINE Vec if_positive(Vec x, Vec a, Vec b) { return x > 0 ? a : b; }
INLINE Vec shift_to_exponent(Vec a) {
  uint32_t bits;
  std::memcpy(&bits, &a, 4);
  bits <<= 23;
  std::memcpy(&a, &bits, 4);
  return a;
}
INLINE Vec load_bytes(const int8_t* p) { return *p; }
INLINE float sum(Vec a) { return a; }
INLINE void store_sums(float* p, Vec a, Vec b, Vec c, Vec d) {
  p[0] = a, p[1] = b, p[2] = c, p[3] = d;
}

INLINE void prefetch(const void*) {}
INLINE void prefetch_to_write(const void*) {}
INLINE bool has_write_prefetch() { return false; }
INLINE uint64_t float_mode() { return 0; }
INLINE void set_float_mode(uint64_t) {}
constexpr uint64_t FLUSH_TO_ZERO = 0;

#endif

// An optimisation barrier: forces a value into a register here. Left alone, GCC would load it again
// for each of its products, and reorder unrolled sums until they spill.
INLINE Vec in_register(Vec a) {
#if defined(__GNUC__) && defined(SIMD_X86)
  __asm__ volatile("" : "+v"(a));
#endif
  return a;
}
INLINE Vec load_once(const float* p) { return in_register(load(p)); }

// The opposite: keeps an array in memory. GCC would rather spill the sums beside it.
INLINE float* in_memory(float* p) {
#if defined(__GNUC__)
  __asm__("" : "+r"(p));
#endif
  return p;
}

// Subnormal numbers are a hundred times slower. Returns the mode to restore.
INLINE uint64_t flush_to_zero() {
  uint64_t mode = float_mode();
  set_float_mode(mode | FLUSH_TO_ZERO);
  return mode;
}

constexpr int LINE = 16;  // floats in a cache line
static const bool HAS_WRITE_PREFETCH = has_write_prefetch();

INLINE void prefetch_row(const float* row, int length) {
  for (int c = 0; c < length; c += LINE) prefetch(row + c);
}

// A plain prefetch of a row that another core has written would need two coherence requests: one to
// read it, and one for ownership.
INLINE void prefetch_row_to_write(const float* row, int length) {
  if (!HAS_WRITE_PREFETCH) return prefetch_row(row, length);
  for (int c = 0; c < length; c += LINE) prefetch_to_write(row + c);
}

// e^x for x <= 0, with a relative error below 1e-5: 2^whole times a polynomial for 2^f.
INLINE Vec exp_of_negative(Vec x) {
  const Vec rounder = splat(12582912.f + 127);  // adding it leaves round(t) + 127 in the low bits
  const Vec log2_e = splat(1.44269504f), bounded = max(x, splat(-80));
  Vec whole = fma(bounded, log2_e, rounder), f = fma(bounded, log2_e, sub(rounder, whole));
  Vec square = mul(f, f), high = fma(splat(0.0559220f), f, splat(0.2402235f));
  Vec low = fma(splat(0.6931210f), f, splat(1));
  Vec power = fma(fma(splat(0.0096664f), square, high), square, low);
  return mul(power, shift_to_exponent(whole));
}

// ln(1 + t) for t in [0, 1], with an error below 3e-6.
INLINE Vec log_one_plus(Vec t) {
  auto line = [&](float slope, float start) { return fma(splat(slope), t, splat(start)); };
  Vec square = mul(t, t);  // two short chains are done sooner than one long one
  Vec high = fma(splat(0.0138745f), square, line(-0.0655903f, 0.1482941f));
  Vec low = fma(line(-0.2345452f, 0.3309753f), square, line(-0.4998590f, 0.9999986f));
  return mul(fma(high, mul(square, square), low), t);
}

}  // namespace simd
