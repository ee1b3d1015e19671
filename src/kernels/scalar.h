/* Functions of doubles that libm lacks. */
#ifndef TN_KERNELS_SCALAR_H
#define TN_KERNELS_SCALAR_H

#include <math.h>

/* Unlike fmin and fmax, these give NaN if either operand is. */
static inline double tn_minimum(double a, double b) { return a < b || isnan(a) ? a : b; }
static inline double tn_maximum(double a, double b) { return a > b || isnan(a) ? a : b; }

#endif
