/* Epilogues: one loop for each activation. */
#include "kernels/simd/activation.h"

static TN_ALWAYS_INLINE void finish_vector(tn_activation activation, tn_residual_use use,
                                           float *sums, const float *residual, size_t lanes) {
  tn_vf32 x = tn_vload_up_to(sums, lanes);
  if (use == TN_RESIDUAL_ADD_FIRST) {
    x += tn_vload_up_to(residual, lanes);
  }
  x = tn_vactivate(activation, x);
  if (use == TN_RESIDUAL_ADD_LAST) {
    x += tn_vload_up_to(residual, lanes);
  } else if (use == TN_RESIDUAL_MULTIPLY_LAST) {
    x *= tn_vload_up_to(residual, lanes);
  }
  tn_vstore_up_to(sums, x, lanes);
}

static TN_ALWAYS_INLINE void finish_row(tn_activation activation, tn_residual_use use, float *row,
                                        const float *residual, size_t columns) {
  size_t j = 0;
  for (; j + TN_LANES <= columns; j += TN_LANES) {
    finish_vector(activation, use, row + j, residual + j, TN_LANES);
  }
  if (j < columns) {
    finish_vector(activation, use, row + j, residual + j, (columns - j) % TN_LANES);
  }
}

static TN_ALWAYS_INLINE void finish_as(const tn_activation_kind kind, const tn_epilogue *epilogue,
                                       float *sums, size_t stride, size_t rows, size_t columns) {
  tn_activation activation = {kind, epilogue->activation.alpha, epilogue->activation.beta};
  tn_residual_use use = epilogue->use;
  if (stride == columns && (!use || epilogue->residual_stride == columns)) {
    columns *= rows;
    rows = 1;
  }
  for (size_t i = 0; i < rows; i++) {
    float *row = sums + i * stride;
    if (use) {
      finish_row(activation, use, row, epilogue->residual + i * epilogue->residual_stride, columns);
    } else {
      finish_row(activation, TN_RESIDUAL_NONE, row, row, columns);
    }
  }
}

#define FINISH_AS(NAME)                                                     \
  case TN_ACTIVATION_##NAME:                                                \
    finish_as(TN_ACTIVATION_##NAME, epilogue, sums, stride, rows, columns); \
    break

static void finish(const tn_epilogue *epilogue, float *sums, size_t stride, size_t rows,
                   size_t columns) {
  switch (epilogue->activation.kind) {
    FINISH_AS(NONE);
    FINISH_AS(CLIP);
    FINISH_AS(SCALE);
    FINISH_AS(LEAKY_RELU);
    FINISH_AS(SIGMOID);
    FINISH_AS(HARD_SIGMOID);
    FINISH_AS(HARD_SWISH);
    FINISH_AS(SWISH);
    FINISH_AS(GELU);
    FINISH_AS(GELU_TANH);
    FINISH_AS(TANH);
  }
}

TN_DEFINE_KERNELS(epilogue) = {.finish = finish};
