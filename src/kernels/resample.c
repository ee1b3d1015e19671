/* Interpolation in float64, which is rare enough to stay scalar. */
#include "kernels/resample.h"

static double weigh(const double *source, size_t stride, const double *weights, size_t width) {
  double sum = 0;
  for (size_t tap = 0; tap < width; tap++) {
    sum += weights[tap] * source[tap * stride];
  }
  return sum;
}

static void along_rows(void *target, const void *source, size_t rows, size_t length,
                       const tn_taps *taps) {
  double *to = target;
  const double *from = source, *weights = taps->weights;
  for (size_t row = 0; row < rows; row++, from += length) {
    for (size_t i = 0; i < taps->count; i++) {
      *to++ = weigh(from + taps->starts[i], 1, weights + i * taps->width, taps->width);
    }
  }
}

static void blend(void *target, const void *source, size_t length, const void *weights,
                  size_t width) {
  for (size_t i = 0; i < length; i++) {
    ((double *)target)[i] = weigh((const double *)source + i, length, weights, width);
  }
}

const tn_resample_functions tn_resample_float64 = {.along_rows = along_rows, .blend = blend};
