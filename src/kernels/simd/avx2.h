/* AVX2 with FMA. portable.h documents the functions. */
#ifndef TN_KERNELS_SIMD_AVX2_H
#define TN_KERNELS_SIMD_AVX2_H

#include <immintrin.h>

#include "base/macros.h"

#define TN_KERNELS(family) tn_##family##_kernels_avx2
#define TN_LANES 8
#define TN_REGISTERS 16

typedef __m256 tn_vf32;
typedef __m256 tn_vmask;

static TN_ALWAYS_INLINE tn_vf32 tn_vsplat(float x) { return _mm256_set1_ps(x); }

static TN_ALWAYS_INLINE __m256i tn_first_lanes(size_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
static TN_ALWAYS_INLINE tn_vf32 tn_vload_first(const void *source, size_t count) {
  return _mm256_maskload_ps(source, tn_first_lanes(count));
}
static TN_ALWAYS_INLINE void tn_vstore_first(float *target, tn_vf32 vector, size_t count) {
  _mm256_maskstore_ps(target, tn_first_lanes(count), vector);
}

static TN_ALWAYS_INLINE tn_vf32 tn_vfma(tn_vf32 a, tn_vf32 b, tn_vf32 c) {
  return _mm256_fmadd_ps(a, b, c);
}
static TN_ALWAYS_INLINE tn_vmask tn_vless(tn_vf32 a, tn_vf32 b) {
  return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}
static TN_ALWAYS_INLINE tn_vmask tn_vequal(tn_vf32 a, tn_vf32 b) {
  return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}
static TN_ALWAYS_INLINE bool tn_vany(tn_vmask mask) { return _mm256_movemask_ps(mask) != 0; }
static TN_ALWAYS_INLINE tn_vf32 tn_vselect(tn_vmask mask, tn_vf32 yes, tn_vf32 no) {
  return _mm256_blendv_ps(no, yes, mask);
}
static TN_ALWAYS_INLINE tn_vf32 tn_vmin(tn_vf32 a, tn_vf32 b) { return _mm256_min_ps(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vmax(tn_vf32 a, tn_vf32 b) { return _mm256_max_ps(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vsqrt(tn_vf32 a) { return _mm256_sqrt_ps(a); }

static TN_ALWAYS_INLINE float tn_vsum(tn_vf32 a) {
  __m128 half = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}

static TN_ALWAYS_INLINE void tn_vtranspose(tn_vf32 rows[TN_LANES]) {
  tn_vf32 pairs[TN_LANES], quads[TN_LANES];
  _Pragma("GCC unroll 4") for (int i = 0; i < TN_LANES; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
  }
  _Pragma("GCC unroll 4") for (int i = 0; i < TN_LANES; i += 2) {
    int at = (i & 4) + (i & 2) / 2;
    quads[i] = _mm256_shuffle_ps(pairs[at], pairs[at + 2], 0x44);
    quads[i + 1] = _mm256_shuffle_ps(pairs[at], pairs[at + 2], 0xEE);
  }
  _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) {
    rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
}

#endif
