/* Four lanes in the compiler's generic vectors, for any CPU. */
#ifndef TN_KERNELS_SIMD_PORTABLE_H
#define TN_KERNELS_SIMD_PORTABLE_H

#include <math.h>
#include <string.h>

#include "base/macros.h"

#define TN_KERNELS(family) tn_##family##_kernels_portable
#define TN_LANES 4
#define TN_REGISTERS 16

typedef float tn_vf32 __attribute__((vector_size(16)));
typedef int32_t tn_vmask __attribute__((vector_size(16)));

static TN_ALWAYS_INLINE tn_vf32 tn_vsplat(float x) { return (tn_vf32){x, x, x, x}; }

/* The first `count` lanes, from 0 to TN_LANES; a load clears the others. */
static TN_ALWAYS_INLINE tn_vf32 tn_vload_first(const void *source, size_t count) {
  tn_vf32 vector = {0};
  memcpy(&vector, source, count * sizeof(float));
  return vector;
}
static TN_ALWAYS_INLINE void tn_vstore_first(float *target, tn_vf32 vector, size_t count) {
  memcpy(target, &vector, count * sizeof(float));
}

/* a * b + c, rounded once where the CPU can. */
static TN_ALWAYS_INLINE tn_vf32 tn_vfma(tn_vf32 a, tn_vf32 b, tn_vf32 c) { return a * b + c; }

/* False for NaN. */
static TN_ALWAYS_INLINE tn_vmask tn_vless(tn_vf32 a, tn_vf32 b) { return a < b; }
static TN_ALWAYS_INLINE tn_vmask tn_vequal(tn_vf32 a, tn_vf32 b) { return a == b; }

static TN_ALWAYS_INLINE bool tn_vany(tn_vmask mask) {
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}
static TN_ALWAYS_INLINE tn_vf32 tn_vselect(tn_vmask mask, tn_vf32 yes, tn_vf32 no) {
  return (tn_vf32)((mask & (tn_vmask)yes) | (~mask & (tn_vmask)no));
}

/* If `b` is NaN, so is the result. If only `a` is, the result is either of them. */
static TN_ALWAYS_INLINE tn_vf32 tn_vmin(tn_vf32 a, tn_vf32 b) { return tn_vselect(a < b, a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vmax(tn_vf32 a, tn_vf32 b) { return tn_vselect(a > b, a, b); }

static TN_ALWAYS_INLINE tn_vf32 tn_vsqrt(tn_vf32 a) {
  return (tn_vf32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

/* Over the lanes. */
static TN_ALWAYS_INLINE float tn_vsum(tn_vf32 a) { return (a[0] + a[2]) + (a[1] + a[3]); }

/* Transposes a square of TN_LANES vectors in place. */
static TN_ALWAYS_INLINE void tn_vtranspose(tn_vf32 rows[TN_LANES]) {
  tn_vf32 a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  for (int i = 0; i < TN_LANES; i++) {
    rows[i] = (tn_vf32){a[i], b[i], c[i], d[i]};
  }
}

#endif
