/* Windows that slide over each channel alone: depthwise convolution and pooling.
 *
 * A vector holds one pixel of several channels, so strides, dilations, the number of axes and the
 * size of a map are all in tables of offsets, which count floats. */
#ifndef TN_KERNELS_WINDOW_H
#define TN_KERNELS_WINDOW_H

#include "kernels/dispatch.h"

enum { TN_MOST_LANES = 16 };

typedef enum tn_slide_kind {
  TN_SLIDE_CONVOLVE,
  TN_SLIDE_MAXIMUM, /* A NaN in the window is the result. */
  TN_SLIDE_AVERAGE,
  TN_SLIDE_KINDS
} tn_slide_kind;

typedef struct tn_slide {
  const float *staged;
  const size_t *origins; /* Of each output pixel's window; valid up to a whole vector of pixels. */
  const size_t *taps;    /* From an origin. */
  size_t pixels, tap_count;
  const float *weights;  /* To convolve: a vector for each tap. */
  const float *bias;     /* To convolve: one for each channel, or NULL. */
  const float *divisors; /* To average: one for each pixel. */
  float *target;         /* A plane for each channel. */
  size_t channels, plane_stride;
} tn_slide;

typedef struct tn_window_kernels {
  size_t lanes;
  void (*fill)(float *staged, size_t vectors, float value);

  /* Makes a vector of pixel i of the `lanes` planes, at `staged + places[i]`. */
  void (*stage)(const float *const *planes, size_t pixels, const size_t *places, float *staged);

  void (*slide[TN_SLIDE_KINDS])(const tn_slide *slide);
} tn_window_kernels;

TN_DECLARE_KERNELS(window)

#endif
