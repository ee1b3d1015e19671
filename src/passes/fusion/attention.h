/* What the rule that makes an Attention shares with those that extend it. */
#ifndef TN_PASSES_FUSION_ATTENTION_H
#define TN_PASSES_FUSION_ATTENTION_H

#include "graph/rewrite.h"

/* Refuses what an attribute cannot hold, or has no root: ONNX scales Q and K by that of `scale`. */
tn_error *tn_check_scale(double scale, tn_dtype dtype);

/* PyTorch follows the softmax with Where(IsNaN(p), 0, p), for rows that are wholly masked. A row of
 * p is NaN all through or nowhere, so with finite values the same guard serves after the product.
 * This gives the result of such a guard, if that is all that reads the value; else NULL. */
tn_value *tn_find_nan_guard(const tn_value *value);
tn_error *tn_build_nan_guard(tn_rewrite *rewrite, tn_value *value, tn_value **out);

#endif
