/* PyTorch follows the softmax of an attention with Where(IsNaN(p), 0, p), for rows that are wholly
 * masked. A row of p is NaN all through or nowhere, so the same guard serves after the product. */
#ifndef TN_PASSES_FUSION_ATTENTION_H
#define TN_PASSES_FUSION_ATTENTION_H

#include "graph/rewrite.h"

/* The result of such a guard, if that is all that reads the value; else NULL. */
tn_value *tn_find_nan_guard(const tn_value *value);

tn_error *tn_build_nan_guard(tn_rewrite *rewrite, tn_value *value, tn_value **out);

#endif
