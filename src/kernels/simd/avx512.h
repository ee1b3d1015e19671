/* AVX-512 F, BW, DQ and VL. portable.h documents the functions. */
#ifndef TN_KERNELS_SIMD_AVX512_H
#define TN_KERNELS_SIMD_AVX512_H

#include <immintrin.h>

#include "base/macros.h"

#define TN_KERNELS(family) tn_##family##_kernels_avx512
#define TN_LANES 16
#define TN_REGISTERS 32

typedef __m512 tn_vf32;
typedef __mmask16 tn_vmask;

static TN_ALWAYS_INLINE tn_vf32 tn_vsplat(float x) { return _mm512_set1_ps(x); }

static TN_ALWAYS_INLINE tn_vmask tn_first_lanes(size_t count) {
  return (tn_vmask)((1U << count) - 1);
}
static TN_ALWAYS_INLINE tn_vf32 tn_vload_first(const void *source, size_t count) {
  return _mm512_maskz_loadu_ps(tn_first_lanes(count), source);
}
static TN_ALWAYS_INLINE void tn_vstore_first(float *target, tn_vf32 vector, size_t count) {
  _mm512_mask_storeu_ps(target, tn_first_lanes(count), vector);
}

static TN_ALWAYS_INLINE tn_vf32 tn_vfma(tn_vf32 a, tn_vf32 b, tn_vf32 c) {
  return _mm512_fmadd_ps(a, b, c);
}
static TN_ALWAYS_INLINE tn_vmask tn_vless(tn_vf32 a, tn_vf32 b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}
static TN_ALWAYS_INLINE tn_vmask tn_vequal(tn_vf32 a, tn_vf32 b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}
static TN_ALWAYS_INLINE bool tn_vany(tn_vmask mask) { return mask != 0; }
static TN_ALWAYS_INLINE tn_vf32 tn_vselect(tn_vmask mask, tn_vf32 yes, tn_vf32 no) {
  return _mm512_mask_blend_ps(mask, no, yes);
}
static TN_ALWAYS_INLINE tn_vf32 tn_vmin(tn_vf32 a, tn_vf32 b) { return _mm512_min_ps(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vmax(tn_vf32 a, tn_vf32 b) { return _mm512_max_ps(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vsqrt(tn_vf32 a) { return _mm512_sqrt_ps(a); }
static TN_ALWAYS_INLINE float tn_vsum(tn_vf32 a) { return _mm512_reduce_add_ps(a); }

/* Interleaving each row with the one half a square below, four times over, transposes it. */
static TN_ALWAYS_INLINE void tn_vtranspose(tn_vf32 rows[TN_LANES]) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
  _Pragma("GCC unroll 4") for (int round = 0; round < 4; round++) {
    tn_vf32 mixed[TN_LANES];
    _Pragma("GCC unroll 8") for (size_t i = 0; i < 8; i++) {
      mixed[2 * i] = _mm512_permutex2var_ps(rows[i], low, rows[i + 8]);
      mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], high, rows[i + 8]);
    }
    _Pragma("GCC unroll 16") for (int i = 0; i < TN_LANES; i++) { rows[i] = mixed[i]; }
  }
}

#endif
