/* Matrix products, one panel of columns at a time. */
#ifndef TN_KERNELS_PRODUCT_H
#define TN_KERNELS_PRODUCT_H

#include "kernels/epilogue.h"
#include "tensor/dtype.h"

/* Strides count elements; one of 0 repeats a row or a column. */
typedef struct tn_matrix {
  const void *data;
  size_t row_stride, column_stride;
} tn_matrix;

static inline const void *tn_matrix_at(tn_matrix matrix, size_t row, size_t column,
                                       size_t element_size) {
  size_t offset = row * matrix.row_stride + column * matrix.column_stride;
  return (const char *)matrix.data + offset * element_size;
}

/* The part from one element on. A matrix without data stays so. */
static inline tn_matrix tn_matrix_from(tn_matrix matrix, size_t row, size_t column,
                                       size_t element_size) {
  matrix.data = matrix.data ? tn_matrix_at(matrix, row, column, element_size) : NULL;
  return matrix;
}

/* c = epilogue(start + a * b). Each element sums its terms in the order of depth, so no way of
 * dividing the rows or the columns changes a result. */
typedef struct tn_product {
  size_t rows, depth, columns;
  tn_matrix a, b;
  tn_matrix start; /* Zero if it has no data. Its column stride is 0 or 1. */
  void *c;
  size_t c_stride;

  /* Where given, these stand for the multiples of a's strides: a convolution reads its windows
   * through them, without a copy. */
  const size_t *row_offsets, *depth_offsets;

  /* Room for `depth_block` packed rows. Without it `b` is read in place, and its rows must be
   * contiguous and readable up to a whole vector. */
  float *scratch;

  /* Says that `b` is a packed panel which the next one follows, so that it is fetched ahead. */
  bool streams;

  /* Says that `depth_offsets` count up by one within each run of this many, from the first on. */
  size_t depth_run;

  tn_epilogue epilogue; /* For float32. */
} tn_product;

typedef struct tn_product_kernels {
  size_t lanes;
  size_t panel_columns; /* The most that `multiply` takes. */
  size_t depth_block;

  void (*multiply)(const tn_product *product);

  /* Copies a matrix into rows of `width` floats, and clears them up to a whole vector. The source
   * may be unaligned, and one of its strides is 1. */
  void (*pack)(tn_matrix source, size_t rows, size_t columns, float *panel, size_t width);

  /* Writes the transpose of a panel, whose rows are readable up to a whole vector. */
  void (*unpack_transposed)(const float *panel, size_t width, size_t rows, size_t columns,
                            float *target, size_t target_stride);
} tn_product_kernels;

TN_DECLARE_KERNELS(product)

/* The same product, of any width, for float64 and the integers of 32 and 64 bits, which wrap. */
void tn_multiply_plain(tn_dtype dtype, const tn_product *product);

#endif
