/* Interpolation in float32. */
#include "kernels/resample.h"

#include "kernels/simd/simd.h"

/* The rows that share the loads of one position's start and weights. */
enum { ROWS = 4 };

static TN_ALWAYS_INLINE void weigh_rows(const int rows, const size_t width, float *target,
                                        const float *source, size_t length, const tn_taps *taps) {
  const float *weights = taps->weights;
  size_t count = taps->count;
  for (size_t i = 0; i < count; i++, weights += width) {
    const float *window = source + taps->starts[i];
    float sum[ROWS];
    TN_UNROLL for (int r = 0; r < rows; r++) { sum[r] = weights[0] * window[r * length]; }
    for (size_t tap = 1; tap < width; tap++) {
      TN_UNROLL for (int r = 0; r < rows; r++) {
        sum[r] += weights[tap] * window[r * length + tap];
      }
    }
    TN_UNROLL for (int r = 0; r < rows; r++) { target[r * count + i] = sum[r]; }
  }
}

static void along_rows(void *target, const void *source, size_t rows, size_t length,
                       const tn_taps *taps) {
  float *to = target;
  const float *from = source;
  for (; rows >= ROWS; rows -= ROWS, to += ROWS * taps->count, from += ROWS * length) {
    if (taps->width == 2) {
      weigh_rows(ROWS, 2, to, from, length, taps);
    } else {
      weigh_rows(ROWS, taps->width, to, from, length, taps);
    }
  }
  for (; rows > 0; rows--, to += taps->count, from += length) {
    weigh_rows(1, taps->width, to, from, length, taps);
  }
}

static TN_ALWAYS_INLINE tn_vf32 load_lanes(const float *source, size_t lanes) {
  return lanes == TN_LANES ? tn_vload(source) : tn_vload_first(source, lanes);
}

static TN_ALWAYS_INLINE tn_vf32 blend_lanes(const float *source, size_t length,
                                            const float *weights, size_t width, size_t lanes) {
  tn_vf32 sum = tn_vsplat(weights[0]) * load_lanes(source, lanes);
  for (size_t tap = 1; tap < width; tap++) {
    sum = tn_vfma(tn_vsplat(weights[tap]), load_lanes(source + tap * length, lanes), sum);
  }
  return sum;
}

static void blend(void *target, const void *source, size_t length, const void *weights,
                  size_t width) {
  float *to = target;
  const float *from = source;
  size_t i = 0;
  for (; i + TN_LANES <= length; i += TN_LANES) {
    tn_vstore(to + i, blend_lanes(from + i, length, weights, width, TN_LANES));
  }
  if (i < length) {
    tn_vstore_first(to + i, blend_lanes(from + i, length, weights, width, length - i), length - i);
  }
}

TN_DEFINE_KERNELS(resample) = {.float32 = {.along_rows = along_rows, .blend = blend}};
