/* Vectors rounded to bfloat16. */
#ifndef TN_KERNELS_SIMD_BFLOAT16_H
#define TN_KERNELS_SIMD_BFLOAT16_H

#include "kernels/simd/simd.h"

/* To the nearest, in the upper half of each lane. */
static TN_ALWAYS_INLINE tn_vu32 tn_vround_bfloat16(tn_vf32 x) {
  tn_vu32 bits = (tn_vu32)x, rounded = bits + 0x7FFF + (bits >> 16 & 1);
  tn_vf32 quiet = (tn_vf32)(bits | 0x400000);
  return (tn_vu32)tn_vselect(tn_vequal(x, x), (tn_vf32)rounded, quiet) & 0xFFFF0000;
}

/* Writes TN_LANES of them. Subnormal ones may become 0. */
static TN_ALWAYS_INLINE void tn_vstore_bfloat16(void *target, tn_vf32 x) {
#ifdef __AVX512BF16__
  __m256bh halves = _mm512_cvtneps_pbh(x);
#else
  typedef uint16_t narrow __attribute__((vector_size(sizeof x / 2)));
  narrow halves = __builtin_convertvector(tn_vround_bfloat16(x) >> 16, narrow);
#endif
  memcpy(target, &halves, sizeof halves);
}

/* Writes `count` floats two to a word, and zeros up to `padded` and a whole vector. */
static TN_ALWAYS_INLINE void tn_narrow_row(const float *x, size_t count, size_t padded,
                                           float *words) {
  size_t k = 0;
  for (; k + TN_LANES <= count; k += TN_LANES) {
    tn_vstore_bfloat16(words + k / 2, tn_vload(x + k));
  }
  for (; k < padded; k += TN_LANES) {
    tn_vstore_bfloat16(words + k / 2, tn_vload_padded(x, k, count));
  }
}

#endif
