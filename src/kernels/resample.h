/* Weighted sums of neighbouring elements or rows, for interpolation. */
#ifndef TN_KERNELS_RESAMPLE_H
#define TN_KERNELS_RESAMPLE_H

#include "kernels/dispatch.h"

/* Each of `count` results weighs `width` consecutive elements, from its start on. */
typedef struct tn_taps {
  size_t count, width;
  const size_t *starts;
  const void *weights; /* [count, width], of the elements' type. */
} tn_taps;

typedef struct tn_resample_functions {
  /* Turns each of `rows` rows of `length` elements into one of `taps->count`. */
  void (*along_rows)(void *target, const void *source, size_t rows, size_t length,
                     const tn_taps *taps);

  /* Weighs `width` consecutive rows of `length` elements into one. */
  void (*blend)(void *target, const void *source, size_t length, const void *weights, size_t width);
} tn_resample_functions;

extern const tn_resample_functions tn_resample_float64;

typedef struct tn_resample_kernels {
  tn_resample_functions float32;
} tn_resample_kernels;

TN_DECLARE_KERNELS(resample)

#endif
