/* Depthwise convolution and pooling, with a channel in each lane. */
#include "kernels/window.h"

#include <math.h>

#include "kernels/simd/simd.h"

/* The windows summed at once: enough to hide latency, and each needs a register for its address. */
enum { WINDOWS = TN_MIN(TN_LANES, 8) };

/* The planes are too many and too short for a CPU to follow by itself. */
enum { AHEAD = 256 };

static void fill(float *staged, size_t vectors, float value) {
  for (size_t i = 0; i < vectors; i++) {
    tn_vstore(staged + i * TN_LANES, tn_vsplat(value));
  }
}

static TN_ALWAYS_INLINE void stage_square(const float *const *planes, size_t first, size_t pixels,
                                          const size_t *places, float *staged) {
  tn_vf32 square[TN_LANES];
  TN_UNROLL for (size_t i = 0; i < TN_LANES; i++) {
    square[i] = tn_vload_up_to(planes[i] + first, pixels);
    tn_fetch_ahead(planes[i] + first, AHEAD);
  }
  tn_vtranspose(square);
  TN_UNROLL for (size_t i = 0; i < TN_LANES; i++) {
    if (i < pixels) {
      tn_vstore(staged + places[first + i], square[i]);
    }
  }
}

static void stage(const float *const *planes, size_t pixels, const size_t *places, float *staged) {
  size_t first = 0;
  for (; first + TN_LANES <= pixels; first += TN_LANES) {
    stage_square(planes, first, TN_LANES, places, staged);
  }
  if (first < pixels) {
    stage_square(planes, first, pixels - first, places, staged);
  }
}

static TN_ALWAYS_INLINE void reduce_windows(tn_slide_kind kind, const tn_slide *s, size_t first,
                                            tn_vf32 start, tn_vf32 results[WINDOWS]) {
  const float *windows[WINDOWS];
  TN_UNROLL for (size_t i = 0; i < WINDOWS; i++) {
    windows[i] = s->staged + s->origins[first + i];
    results[i] = start;
  }
  for (size_t tap = 0; tap < s->tap_count; tap++) {
    size_t offset = s->taps[tap];
    TN_UNROLL for (size_t i = 0; i < WINDOWS; i++) {
      tn_vf32 x = tn_vload(windows[i] + offset), so_far = results[i];
      if (kind == TN_SLIDE_CONVOLVE) {
        results[i] = tn_vfma(x, tn_vload(s->weights + tap * TN_LANES), so_far);
      } else if (kind == TN_SLIDE_MAXIMUM) {
        results[i] = tn_vselect(tn_vequal(so_far, so_far), tn_vmax(so_far, x), so_far);
      } else {
        results[i] = so_far + x;
      }
    }
  }
}

static TN_ALWAYS_INLINE void slide_square(tn_slide_kind kind, const tn_slide *s, size_t first,
                                          size_t pixels, tn_vf32 start) {
  tn_vf32 square[TN_LANES];
  TN_UNROLL for (size_t i = 0; i < TN_LANES; i++) { square[i] = start; }
  TN_UNROLL for (size_t i = 0; i < TN_LANES; i += WINDOWS) {
    if (i < pixels) {
      reduce_windows(kind, s, first + i, start, square + i);
    }
  }
  tn_vtranspose(square);
  if (kind == TN_SLIDE_AVERAGE) {
    tn_vf32 divisors = tn_vload_up_to(s->divisors + first, pixels);
    TN_UNROLL for (size_t i = 0; i < TN_LANES; i++) { square[i] /= divisors; }
  }
  float *target = s->target + first;
  size_t channels = s->channels, stride = s->plane_stride;
  TN_UNROLL for (size_t i = 0; i < TN_LANES; i++) {
    if (i < channels) {
      tn_vstore_up_to(target + i * stride, square[i], pixels);
      tn_fetch_ahead(target + i * stride, AHEAD);
    }
  }
}

static TN_ALWAYS_INLINE void slide(tn_slide_kind kind, const tn_slide *s, tn_vf32 start) {
  size_t first = 0;
  for (; first + TN_LANES <= s->pixels; first += TN_LANES) {
    slide_square(kind, s, first, TN_LANES, start);
  }
  if (first < s->pixels) {
    slide_square(kind, s, first, s->pixels - first, start);
  }
}

static void convolve(const tn_slide *s) {
  slide(TN_SLIDE_CONVOLVE, s, s->bias ? tn_vload_up_to(s->bias, s->channels) : tn_vzero());
}
static void maximum(const tn_slide *s) { slide(TN_SLIDE_MAXIMUM, s, tn_vsplat(-INFINITY)); }
static void average(const tn_slide *s) { slide(TN_SLIDE_AVERAGE, s, tn_vzero()); }

TN_DEFINE_KERNELS(window) = {
    .lanes = TN_LANES,
    .fill = fill,
    .stage = stage,
    .slide = {[TN_SLIDE_CONVOLVE] = convolve,
              [TN_SLIDE_MAXIMUM] = maximum,
              [TN_SLIDE_AVERAGE] = average},
};
