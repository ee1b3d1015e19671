/* The floats of 16 bits and fewer, one at a time. */
#ifndef TN_KERNELS_SMALL_FLOAT_H
#define TN_KERNELS_SMALL_FLOAT_H

#include "kernels/convert.h"

/* Exact. */
double tn_widen_float(tn_dtype dtype, uint32_t code);

/* The code of type `conversion->to` that is nearest, and the even one of two. */
uint32_t tn_narrow_float(const tn_conversion *conversion, double x);

#endif
