/* Conversion between dtypes. */
#ifndef TN_KERNELS_CONVERT_H
#define TN_KERNELS_CONVERT_H

#include "tensor/dtype.h"

/* Converts `count` numbers or booleans as ONNX's Cast does by default. */
void tn_convert(tn_dtype to, void *target, tn_dtype from, const void *source, size_t count);

#endif
