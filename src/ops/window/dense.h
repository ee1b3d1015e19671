/* Convolution as a matrix product. */
#ifndef TN_OPS_WINDOW_DENSE_H
#define TN_OPS_WINDOW_DENSE_H

#include "ops/linear/panels.h"
#include "ops/window/window.h"

/* `filters` describes input 1: a matrix for each group, with a column for each output channel. In
 * float32 it must be packed so; float64 is read where it is. Input 2 may be a bias. */
tn_error *tn_bind_dense_convolution(tn_bind *context, const tn_window *window,
                                    const tn_panels *filters);

#endif
