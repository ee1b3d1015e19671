/* Softmax and normalization in float64. */
#include "kernels/normalize.h"

#include "kernels/scalar.h"

static void softmax_line(bool logarithm, double *y, const double *x, tn_lines lines) {
  size_t end = lines.length * lines.stride;
  double peak = -INFINITY, sum = 0;
  for (size_t i = 0; i < end; i += lines.stride) {
    peak = tn_maximum(peak, x[i]);
  }
  for (size_t i = 0; i < end; i += lines.stride) {
    double term = exp(x[i] - peak);
    y[i] = logarithm ? x[i] - peak : term;
    sum += term;
  }
  double log_sum = log(sum);
  for (size_t i = 0; i < end; i += lines.stride) {
    y[i] = logarithm ? y[i] - log_sum : y[i] / sum;
  }
}

static void softmax(bool logarithm, void *target, const void *source, tn_lines lines) {
  for (size_t line = 0; line < lines.width; line++) {
    size_t first = line * tn_line_spacing(lines);
    softmax_line(logarithm, (double *)target + first, (const double *)source + first, lines);
  }
}

static tn_moments moments(const void *source, size_t count, bool centered) {
  const double *x = source;
  double sum = 0, squares = 0;
  for (size_t i = 0; centered && i < count; i++) {
    sum += x[i];
  }
  double mean = sum / (double)count;
  for (size_t i = 0; i < count; i++) {
    squares += (x[i] - mean) * (x[i] - mean);
  }
  return (tn_moments){mean, squares / (double)count};
}

static void apply_affine(void *target, const void *source, size_t count, const tn_affine *affine) {
  const double *x = source, *scales = affine->scales, *biases = affine->biases;
  for (size_t i = 0; i < count; i++) {
    double scaled = (x[i] - affine->mean) * affine->factor * (scales ? scales[i] : 1);
    ((double *)target)[i] = scaled + (biases ? biases[i] : affine->offset);
  }
}

const tn_normalize_kernels *tn_find_normalize_kernels(tn_isa isa, tn_dtype dtype) {
  static const tn_normalize_kernels for_float64 = {softmax, moments, apply_affine};
  return dtype == TN_FLOAT64 ? &for_float64 : tn_normalize_kernels_for(isa);
}
