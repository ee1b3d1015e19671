/* Conversion between dtypes. */
#ifndef TN_KERNELS_CONVERT_H
#define TN_KERNELS_CONVERT_H

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

typedef enum tn_rounding { TN_ROUND_UP, TN_ROUND_DOWN, TN_ROUND_NEAREST } tn_rounding;

typedef struct tn_conversion {
  tn_dtype to, from;
  bool overflows;       /* Whether a float8 past its range is NaN or infinite, or the largest. */
  tn_rounding rounding; /* Only for TN_FLOAT8_E8M0FNU. */
} tn_conversion;

/* Converts `count` numbers or booleans as ONNX's Cast does. The source may be unaligned, and may be
 * the target if their elements have one size. Packed types start at a whole byte.
 *
 * Where ONNX leaves the result open, NaN becomes the integer 0, and a float past the range of int32
 * or a 64-bit integer becomes the nearest; other integers keep the low bits of that. */
void tn_convert_with(const tn_conversion *conversion, void *target, const void *source,
                     size_t count);

/* The same, with Cast's defaults. */
void tn_convert(tn_dtype to, void *target, tn_dtype from, const void *source, size_t count);

typedef void tn_convert_kernel(void *target, const void *source, size_t count);

/* Shortcuts to and from the types that kernels compute in, by the other dtype. NULL where there is
 * none. */
typedef struct tn_convert_kernels {
  tn_convert_kernel *to_float32[TN_DTYPE_COUNT];
  tn_convert_kernel *from_float32[TN_DTYPE_COUNT];
  tn_convert_kernel *to_integer64[TN_DTYPE_COUNT];
  tn_convert_kernel *from_integer64[TN_DTYPE_COUNT];
} tn_convert_kernels;

TN_DECLARE_KERNELS(convert)

#endif
