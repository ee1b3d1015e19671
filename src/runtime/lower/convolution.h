/* Lowering convolutional networks. */
#ifndef TN_RUNTIME_LOWER_CONVOLUTION_H
#define TN_RUNTIME_LOWER_CONVOLUTION_H

#include "runtime/lower/lower.h"

/* Moves convolutions, and what lies between them, to the channels-last layout. Then each takes in
 * the slicing and joining of channels before it, and the activation and the residual after it. */
tn_error *tn_lower_convolutions(tn_rewriter *rewriter);

#endif
