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

/* A kind of window that has code of its own. Each is a constant at each call. */
typedef struct fixed_window {
  tn_slide_kind kind;
  int kernel, stride; /* Along a row. */
  bool grouped;
} fixed_window;

static TN_ALWAYS_INLINE tn_vf32 permute(tn_vf32 x, tn_vi32 lanes) {
#if __has_builtin(__builtin_shuffle)
  return __builtin_shuffle(x, lanes);
#else
  tn_vf32 y = x;
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) { y[i] = x[lanes[i]]; }
  return y;
#endif
}

/* One row of the kernel, for one member of each group. */
typedef struct kernel_row {
  tn_vf32 weights[WIDEST_KERNEL];
  tn_vi32 members; /* The lane that each lane reads. */
  size_t offset;   /* Of the first pixel. */
} kernel_row;

/* Loads each pixel of a row once, for all the windows that hold it. `inside` has a bit for each.
 * The zeros of the pads are multiplied too, as a weight may be infinite. */
static TN_ALWAYS_INLINE void take_in_row(const fixed_window w, const tn_strip *s,
                                         const kernel_row *row, uint32_t inside, strip_sums sums) {
  size_t offset = row->offset;
  TN_UNROLL for (int column = 0; column < (PIXELS - 1) * w.stride + w.kernel; column++) {
    tn_vf32 x = padding(w.kind);
    if (__builtin_expect(inside >> column & 1, 1)) {
      x = tn_vload(s->image + offset);
      if (w.grouped) {
        x = permute(x, row->members);
      }
    }
    offset += s->pitch;
    TN_UNROLL for (int p = 0; p < PIXELS; p++) {
      int j = column - p * w.stride;
      if (j >= 0 && j < w.kernel) {
        sums[p] = take_in(w.kind, sums[p], x, row->weights[j]);
      }
    }
  }
}

static TN_ALWAYS_INLINE void take_in_rows(const fixed_window w, const tn_strip *s, size_t left,
                                          size_t channel, size_t member, uint32_t inside,
                                          strip_sums sums) {
  static const int32_t lanes[TN_MOST_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
  kernel_row row = {.members = ((tn_vi32)tn_vload(lanes) & -(int32_t)s->group) + (int32_t)member};
  for (size_t i = 0; i < s->kernel_rows; i++) {
    TN_UNROLL for (int j = 0; j < w.kernel; j++) {
      row.weights[j] = weight_of(w.kind, s, (member * s->kernel_rows + i) * w.kernel + j, channel);
    }
    size_t y = s->top + i * s->row_dilation;
    row.offset = (y * s->width + left) * s->pitch + channel;
    if (y >= s->height) {
      take_in_row(w, s, &row, 0, sums);
    } else if (inside == UINT32_MAX) {
      take_in_row(w, s, &row, UINT32_MAX, sums);
    } else {
      take_in_row(w, s, &row, inside, sums);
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
static TN_ALWAYS_INLINE void slide_fixed(const fixed_window w, const tn_strip *strip) {
  const tn_strip s = *strip; /* No store can change a copy. */
  for (size_t first = 0; first < s.pixels; first += PIXELS) {
    size_t left = s.left + first * w.stride;
    uint32_t inside = columns_inside(left, (PIXELS - 1) * w.stride + w.kernel, s.width);
    for (size_t next = 0; next < s.channels; next += TN_LANES) {
      size_t channel = TN_MIN(next, s.channels - TN_LANES);
      strip_sums sums;
      start_sums(w.kind, &s, channel, TN_LANES, sums);
      for (size_t member = 0; member < (w.grouped ? s.group : 1); member++) {
        take_in_rows(w, &s, left, channel, member, inside, sums);
      }
      store_sums(w.kind, &s, first, channel, TN_LANES, sums);
    }
  }
}

static TN_ALWAYS_INLINE bool try_fixed(const fixed_window w, const tn_strip *s) {
  bool fits = s->kernel_columns == (size_t)w.kernel && s->stride == (size_t)w.stride &&
              s->column_dilation == 1 && s->channels >= TN_LANES && (s->group > 1) == w.grouped;
  if (fits) {
    slide_fixed(w, s);
  }
  return fits;
}

#define TRY_CONVOLVING(...) try_fixed((fixed_window){TN_SLIDE_CONVOLVE, __VA_ARGS__}, s)

static void convolve(const tn_strip *s) {
  if (!TRY_CONVOLVING(3, 1) && !TRY_CONVOLVING(3, 2) && !TRY_CONVOLVING(5, 1) &&
      !TRY_CONVOLVING(5, 2) && !TRY_CONVOLVING(7, 1) && !TRY_CONVOLVING(3, 1, .grouped = true) &&
      !TRY_CONVOLVING(3, 2, .grouped = true)) {
    slide_any(TN_SLIDE_CONVOLVE, s);
  }
}

static void maximum(const tn_strip *s) {
  if (!try_fixed((fixed_window){TN_SLIDE_MAXIMUM, 3, 2}, s) &&
      !try_fixed((fixed_window){TN_SLIDE_MAXIMUM, 2, 2}, s)) {
    slide_any(TN_SLIDE_MAXIMUM, s);
  }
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
