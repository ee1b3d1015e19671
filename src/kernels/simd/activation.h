/* An epilogue's activation, on a vector. */
#ifndef TN_KERNELS_SIMD_ACTIVATION_H
#define TN_KERNELS_SIMD_ACTIVATION_H

#include "kernels/epilogue.h"
#include "kernels/simd/math.h"

/* It is long unless the kind is a constant: unrolled code calls tn_epilogue_kernels instead. */
static TN_ALWAYS_INLINE tn_vf32 tn_vactivate(tn_activation activation, tn_vf32 x) {
  switch (activation.kind) {
    case TN_ACTIVATION_NONE:
      break;
    case TN_ACTIVATION_CLIP:
      return tn_vclamp(x, activation.alpha, activation.beta);
    case TN_ACTIVATION_SCALE:
      return x * activation.alpha;
    case TN_ACTIVATION_LEAKY_RELU:
      return tn_vselect(tn_vless(x, tn_vzero()), x * activation.alpha, x);
    case TN_ACTIVATION_SIGMOID:
      return tn_vsigmoid(x);
    case TN_ACTIVATION_HARD_SIGMOID:
      return tn_vhard_sigmoid(x, activation.alpha, activation.beta);
    case TN_ACTIVATION_HARD_SWISH:
      return tn_vhard_swish(x);
    case TN_ACTIVATION_SWISH:
      return x * tn_vsigmoid(x * activation.alpha);
    case TN_ACTIVATION_GELU:
      return tn_vgelu(x);
    case TN_ACTIVATION_GELU_TANH:
      return tn_vgelu_tanh(x);
    case TN_ACTIVATION_TANH:
      return tn_vtanh(x);
  }
  return x;
}

#endif
