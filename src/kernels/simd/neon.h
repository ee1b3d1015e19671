/* NEON on AArch64. portable.h documents the functions. */
#ifndef TN_KERNELS_SIMD_NEON_H
#define TN_KERNELS_SIMD_NEON_H

#include <arm_neon.h>
#include <string.h>

#include "base/macros.h"

#define TN_KERNELS(family) tn_##family##_kernels_neon
#define TN_LANES 4
#define TN_REGISTERS 32

typedef float32x4_t tn_vf32;
typedef uint32x4_t tn_vmask;

static TN_ALWAYS_INLINE tn_vf32 tn_vsplat(float x) { return vdupq_n_f32(x); }

static TN_ALWAYS_INLINE tn_vf32 tn_vload_first(const void *source, size_t count) {
  float lanes[TN_LANES] = {0};
  memcpy(lanes, source, count * sizeof(float));
  return vld1q_f32(lanes);
}
static TN_ALWAYS_INLINE void tn_vstore_first(float *target, tn_vf32 vector, size_t count) {
  float lanes[TN_LANES];
  vst1q_f32(lanes, vector);
  memcpy(target, lanes, count * sizeof(float));
}

static TN_ALWAYS_INLINE tn_vf32 tn_vfma(tn_vf32 a, tn_vf32 b, tn_vf32 c) {
  return vfmaq_f32(c, a, b);
}
static TN_ALWAYS_INLINE tn_vmask tn_vless(tn_vf32 a, tn_vf32 b) { return vcltq_f32(a, b); }
static TN_ALWAYS_INLINE tn_vmask tn_vequal(tn_vf32 a, tn_vf32 b) { return vceqq_f32(a, b); }
static TN_ALWAYS_INLINE bool tn_vany(tn_vmask mask) { return vmaxvq_u32(mask) != 0; }
static TN_ALWAYS_INLINE tn_vf32 tn_vselect(tn_vmask mask, tn_vf32 yes, tn_vf32 no) {
  return vbslq_f32(mask, yes, no);
}
static TN_ALWAYS_INLINE tn_vf32 tn_vmin(tn_vf32 a, tn_vf32 b) { return vminq_f32(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vmax(tn_vf32 a, tn_vf32 b) { return vmaxq_f32(a, b); }
static TN_ALWAYS_INLINE tn_vf32 tn_vsqrt(tn_vf32 a) { return vsqrtq_f32(a); }
static TN_ALWAYS_INLINE float tn_vsum(tn_vf32 a) { return vaddvq_f32(a); }

static TN_ALWAYS_INLINE void tn_vtranspose(tn_vf32 rows[TN_LANES]) {
  float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
  rows[0] = vzip1q_f32(even.val[0], odd.val[0]);
  rows[1] = vzip2q_f32(even.val[0], odd.val[0]);
  rows[2] = vzip1q_f32(even.val[1], odd.val[1]);
  rows[3] = vzip2q_f32(even.val[1], odd.val[1]);
}

#endif
