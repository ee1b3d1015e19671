/* Softmax, and the parts of the normalizations. Every result may overwrite its source. */
#ifndef TN_KERNELS_NORMALIZE_H
#define TN_KERNELS_NORMALIZE_H

#include "kernels/reduce.h"

typedef struct tn_moments {
  double mean, variance;
} tn_moments;

/* (x - mean) * factor * scales[i] + biases[i], with `offset` for the bias if `biases` is NULL. If
 * `scales` is NULL, so must `biases` be. */
typedef struct tn_affine {
  double mean, factor, offset;
  const void *scales, *biases;
} tn_affine;

/* The functions for one dtype. */
typedef struct tn_normalize_kernels {
  void (*softmax)(bool logarithm, void *target, const void *source, tn_lines lines);

  /* Unless `centered`, the mean is taken to be 0. */
  tn_moments (*moments)(const void *source, size_t count, bool centered);

  void (*affine)(void *target, const void *source, size_t count, const tn_affine *affine);
} tn_normalize_kernels;

TN_DECLARE_KERNELS(normalize) /* For float32. */

/* For float32 or float64. */
const tn_normalize_kernels *tn_find_normalize_kernels(tn_isa isa, tn_dtype dtype);

#endif
