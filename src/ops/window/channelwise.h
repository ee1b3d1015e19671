/* The float32 step for windows that read one channel each: depthwise convolution and pooling. */
#ifndef TN_OPS_WINDOW_CHANNELWISE_H
#define TN_OPS_WINDOW_CHANNELWISE_H

#include "kernels/window.h"
#include "ops/window/window.h"

/* To convolve, input 1 is packed in panels of one vector, and input 2 may be a bias. To average,
 * `divisors` has one for each pixel of an output plane. */
tn_error *tn_bind_channelwise(tn_bind *context, const tn_window *window, tn_slide_kind kind,
                              const float *divisors);

#endif
