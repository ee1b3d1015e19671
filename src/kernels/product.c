/* Matrix products of the dtypes that have no vector kernel. */
#include "kernels/product.h"

#define DEFINE_MULTIPLY(name, type)                                                             \
  static void name(const tn_product *p) {                                                       \
    typedef type element;                                                                       \
    const element *a = p->a.data, *b = p->b.data, *start = p->start.data;                       \
    for (size_t i = 0; i < p->rows; i++) {                                                      \
      element *c = (element *)p->c + i * p->c_stride;                                           \
      size_t row = p->row_offsets ? p->row_offsets[i] : i * p->a.row_stride;                    \
      for (size_t j = 0; j < p->columns; j++) {                                                 \
        c[j] = start ? start[i * p->start.row_stride + j * p->start.column_stride] : 0;         \
      }                                                                                         \
      for (size_t k = 0; k < p->depth; k++) {                                                   \
        element x = a[row + (p->depth_offsets ? p->depth_offsets[k] : k * p->a.column_stride)]; \
        for (size_t j = 0; j < p->columns; j++) {                                               \
          c[j] += x * b[k * p->b.row_stride + j * p->b.column_stride];                          \
        }                                                                                       \
      }                                                                                         \
    }                                                                                           \
  }

DEFINE_MULTIPLY(multiply_float64, double)
DEFINE_MULTIPLY(multiply_32_bits, uint32_t)
DEFINE_MULTIPLY(multiply_64_bits, uint64_t)

void tn_multiply_plain(tn_dtype dtype, const tn_product *product) {
  if (dtype == TN_FLOAT64) {
    multiply_float64(product);
  } else if (dtype == TN_INT32 || dtype == TN_UINT32) {
    multiply_32_bits(product);
  } else {
    multiply_64_bits(product);
  }
}
