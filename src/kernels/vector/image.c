/* Depthwise convolution and pooling where the image lies, with a channel in each lane. */
#include "kernels/image.h"

#include "kernels/simd/activation.h"

enum { PIXELS = 8, WIDEST_KERNEL = 7 };

typedef tn_vf32 strip_sums[PIXELS];

static TN_ALWAYS_INLINE tn_vf32 padding(tn_slide_kind kind) {
  return tn_vsplat(kind == TN_SLIDE_MAXIMUM ? -INFINITY : 0);
}

static TN_ALWAYS_INLINE tn_vf32 take_in(tn_slide_kind kind, tn_vf32 so_far, tn_vf32 x,
                                        tn_vf32 weight) {
  if (kind == TN_SLIDE_AVERAGE) {
    return so_far + x;
  }
  return kind == TN_SLIDE_CONVOLVE ? tn_vfma(x, weight, so_far) : tn_vmaximum(so_far, x);
}

static TN_ALWAYS_INLINE void start_sums(tn_slide_kind kind, const tn_strip *s, size_t channel,
                                        size_t lanes, strip_sums sums) {
  tn_vf32 start = s->bias ? tn_vload_up_to(s->bias + channel, lanes) : padding(kind);
  TN_UNROLL for (size_t i = 0; i < PIXELS; i++) { sums[i] = start; }
}

static TN_ALWAYS_INLINE tn_vf32 weight_of(tn_slide_kind kind, const tn_strip *s, size_t tap,
                                          size_t channel) {
  return kind == TN_SLIDE_CONVOLVE
             ? tn_vload(s->weights + tap * tn_round_up(s->channels, TN_LANES) + channel)
             : tn_vzero();
}

static TN_ALWAYS_INLINE void activate_as(const tn_activation_kind kind, const tn_strip *s,
                                         strip_sums sums) {
  if (s->activation.kind == kind) {
    tn_activation activation = {kind, s->activation.alpha, s->activation.beta};
    TN_UNROLL for (size_t i = 0; i < PIXELS; i++) { sums[i] = tn_vactivate(activation, sums[i]); }
  }
}

static TN_ALWAYS_INLINE void store_sums(tn_slide_kind kind, const tn_strip *s, size_t first,
                                        size_t channel, size_t lanes, strip_sums sums) {
  if (kind == TN_SLIDE_CONVOLVE) {
    activate_as(TN_ACTIVATION_CLIP, s, sums);
    activate_as(TN_ACTIVATION_HARD_SWISH, s, sums);
    activate_as(TN_ACTIVATION_SWISH, s, sums);
  }
  size_t pixels = s->pixels - first, pitch = s->channels;
  float *target = s->target + first * pitch + channel;
  TN_UNROLL for (size_t i = 0; i < PIXELS; i++) {
    if (i < pixels) {
      if (kind == TN_SLIDE_AVERAGE) {
        sums[i] /= s->divisors[first + i];
      }
      tn_vstore_up_to(target + i * pitch, sums[i], lanes);
    }
  }
}

static TN_ALWAYS_INLINE void slide_vector(tn_slide_kind kind, const tn_strip *s, size_t first,
                                          size_t channel) {
  size_t lanes = s->channels - channel;
  strip_sums sums;
  start_sums(kind, s, channel, lanes, sums);
  for (size_t i = 0; i < s->kernel_rows; i++) {
    size_t row = s->top + i * s->row_dilation, width = row < s->height ? s->width : 0;
    for (size_t j = 0; j < s->kernel_columns; j++) {
      tn_vf32 weight = weight_of(kind, s, i * s->kernel_columns + j, channel);
      size_t column = s->left + first * s->stride + j * s->column_dilation;
      size_t offset = (row * width + column) * s->pitch + channel;
      TN_UNROLL for (size_t p = 0; p < PIXELS; p++) {
        tn_vf32 x = column < width ? tn_vload_up_to(s->image + offset, lanes) : padding(kind);
        sums[p] = take_in(kind, sums[p], x, weight);
        column += s->stride;
        offset += s->stride * s->pitch;
      }
    }
  }
  store_sums(kind, s, first, channel, lanes, sums);
}

static TN_ALWAYS_INLINE void slide_any(tn_slide_kind kind, const tn_strip *s) {
  for (size_t first = 0; first < s->pixels; first += PIXELS) {
    for (size_t channel = 0; channel < s->channels; channel += TN_LANES) {
      slide_vector(kind, s, first, channel);
    }
  }
}

/* Loads each pixel of a row once, for all the windows that hold it. `inside` has a bit for each.
 * The zeros of the pads are multiplied too, as a weight may be infinite. */
static TN_ALWAYS_INLINE void take_in_row(tn_slide_kind kind, const int kernel, const int stride,
                                         const tn_strip *s, const tn_vf32 *weights, size_t offset,
                                         uint32_t inside, strip_sums sums) {
  TN_UNROLL for (int column = 0; column < (PIXELS - 1) * stride + kernel; column++) {
    tn_vf32 x = padding(kind);
    if (__builtin_expect(inside >> column & 1, 1)) {
      x = tn_vload(s->image + offset);
    }
    offset += s->pitch;
    TN_UNROLL for (int p = 0; p < PIXELS; p++) {
      int j = column - p * stride;
      if (j >= 0 && j < kernel) {
        sums[p] = take_in(kind, sums[p], x, weights[j]);
      }
    }
  }
}

static TN_ALWAYS_INLINE void take_in_rows(tn_slide_kind kind, const int kernel, const int stride,
                                          const tn_strip *s, size_t left, size_t channel,
                                          uint32_t inside, strip_sums sums) {
  for (size_t i = 0; i < s->kernel_rows; i++) {
    tn_vf32 weights[WIDEST_KERNEL];
    TN_UNROLL for (int j = 0; j < kernel; j++) {
      weights[j] = weight_of(kind, s, i * kernel + j, channel);
    }
    size_t row = s->top + i * s->row_dilation;
    size_t offset = (row * s->width + left) * s->pitch + channel;
    if (row >= s->height) {
      take_in_row(kind, kernel, stride, s, weights, offset, 0, sums);
    } else if (inside == UINT32_MAX) {
      take_in_row(kind, kernel, stride, s, weights, offset, UINT32_MAX, sums);
    } else {
      take_in_row(kind, kernel, stride, s, weights, offset, inside, sums);
    }
  }
}

/* A bit for each of `count` columns from `left` on that is in the image; all bits if all are. */
static TN_ALWAYS_INLINE uint32_t columns_inside(size_t left, const size_t count, size_t width) {
  if (left < width && count <= width - left) {
    return UINT32_MAX;
  }
  uint32_t inside = 0;
  for (size_t column = 0; column < count; column++) {
    inside |= (uint32_t)(left + column < width) << column;
  }
  return inside;
}

/* For at least a vector of channels: the last vector may overlap the one before it. */
static TN_ALWAYS_INLINE void slide_fixed(tn_slide_kind kind, const int kernel, const int stride,
                                         const tn_strip *strip) {
  const tn_strip s = *strip; /* No store can change a copy. */
  for (size_t first = 0; first < s.pixels; first += PIXELS) {
    size_t left = s.left + first * stride;
    uint32_t inside = columns_inside(left, (PIXELS - 1) * stride + kernel, s.width);
    for (size_t next = 0; next < s.channels; next += TN_LANES) {
      size_t channel = TN_MIN(next, s.channels - TN_LANES);
      strip_sums sums;
      start_sums(kind, &s, channel, TN_LANES, sums);
      take_in_rows(kind, kernel, stride, &s, left, channel, inside, sums);
      store_sums(kind, &s, first, channel, TN_LANES, sums);
    }
  }
}

#define TRY_FIXED(kind, kernel, step)                                                    \
  if (s->kernel_columns == (kernel) && s->stride == (step) && s->column_dilation == 1 && \
      s->channels >= TN_LANES) {                                                         \
    slide_fixed(kind, kernel, step, s);                                                  \
    return;                                                                              \
  }

static void convolve(const tn_strip *s) {
  TRY_FIXED(TN_SLIDE_CONVOLVE, 3, 1)
  TRY_FIXED(TN_SLIDE_CONVOLVE, 3, 2)
  TRY_FIXED(TN_SLIDE_CONVOLVE, 5, 1)
  TRY_FIXED(TN_SLIDE_CONVOLVE, 5, 2)
  TRY_FIXED(TN_SLIDE_CONVOLVE, 7, 1)
  slide_any(TN_SLIDE_CONVOLVE, s);
}

static void maximum(const tn_strip *s) {
  TRY_FIXED(TN_SLIDE_MAXIMUM, 3, 2)
  slide_any(TN_SLIDE_MAXIMUM, s);
}

static void average(const tn_strip *s) { slide_any(TN_SLIDE_AVERAGE, s); }

static void copy_runs(float *target, size_t target_pitch, const float *source, size_t source_pitch,
                      size_t count, size_t length) {
  if (target_pitch == length && (!source || source_pitch == length)) {
    length *= count;
    count = 1;
  }
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < length; j += TN_LANES) {
      tn_vf32 x = source ? tn_vload_up_to(source + i * source_pitch + j, length - j) : tn_vzero();
      tn_vstore_up_to(target + i * target_pitch + j, x, length - j);
    }
  }
}

TN_DEFINE_KERNELS(image) = {
    .slide = {[TN_SLIDE_CONVOLVE] = convolve,
              [TN_SLIDE_MAXIMUM] = maximum,
              [TN_SLIDE_AVERAGE] = average},
    .copy_runs = copy_runs,
};
