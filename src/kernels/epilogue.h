/* What becomes of a product's sums before they leave the cache. */
#ifndef TN_KERNELS_EPILOGUE_H
#define TN_KERNELS_EPILOGUE_H

#include "kernels/dispatch.h"

typedef enum tn_activation_kind {
  TN_ACTIVATION_NONE,
  TN_ACTIVATION_CLIP,  /* From alpha to beta, neither of them NaN. */
  TN_ACTIVATION_SCALE, /* By alpha. */
  TN_ACTIVATION_LEAKY_RELU,
  TN_ACTIVATION_SIGMOID,
  TN_ACTIVATION_HARD_SIGMOID,
  TN_ACTIVATION_HARD_SWISH,
  TN_ACTIVATION_SWISH,
  TN_ACTIVATION_GELU,
  TN_ACTIVATION_GELU_TANH,
  TN_ACTIVATION_TANH,
} tn_activation_kind;

/* Otherwise, alpha and beta are the attributes of the operator of that name. */
typedef struct tn_activation {
  tn_activation_kind kind;
  float alpha, beta;
} tn_activation;

/* How another matrix, the residual, enters. */
typedef enum tn_residual_use {
  TN_RESIDUAL_NONE,
  TN_RESIDUAL_ADD_FIRST,     /* activation(sum + residual) */
  TN_RESIDUAL_ADD_LAST,      /* activation(sum) + residual */
  TN_RESIDUAL_MULTIPLY_LAST, /* activation(sum) * residual */
} tn_residual_use;

/* All zeros do nothing. */
typedef struct tn_epilogue {
  tn_activation activation;
  tn_residual_use use;
  const float *residual; /* It does not overlap the result. */
  size_t residual_stride;
} tn_epilogue;

static inline bool tn_epilogue_acts(const tn_epilogue *epilogue) {
  return epilogue->activation.kind != TN_ACTIVATION_NONE || epilogue->use != TN_RESIDUAL_NONE;
}

/* Whether it is at most clip(sum + residual), which a tile does as it stores its sums. */
static inline bool tn_epilogue_is_simple(const tn_epilogue *epilogue) {
  return epilogue->activation.kind <= TN_ACTIVATION_CLIP && epilogue->use <= TN_RESIDUAL_ADD_FIRST;
}

/* For the part of the result from one element on. */
static inline tn_epilogue tn_epilogue_from(tn_epilogue epilogue, size_t row, size_t column) {
  if (epilogue.use != TN_RESIDUAL_NONE) {
    epilogue.residual += row * epilogue.residual_stride + column;
  }
  return epilogue;
}

typedef struct tn_epilogue_kernels {
  /* In place. Call it on a few kilobytes at a time, as soon as they are written. */
  void (*finish)(const tn_epilogue *epilogue, float *sums, size_t stride, size_t rows,
                 size_t columns);
} tn_epilogue_kernels;

TN_DECLARE_KERNELS(epilogue)

#endif
