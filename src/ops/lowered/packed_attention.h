/* An Attention of rank 3 whose Q, K and V are each some of the columns of the input at its port. */
#ifndef TN_OPS_LOWERED_PACKED_ATTENTION_H
#define TN_OPS_LOWERED_PACKED_ATTENTION_H

#include "ops/attention/attention.h"

typedef struct tn_packed_attention_parameters {
  tn_attention_attributes attention; /* First, where Attention's functions look for them. */
  int64_t first_columns[TN_ATTENTION_OPERANDS], widths[TN_ATTENTION_OPERANDS];
} tn_packed_attention_parameters;

extern const tn_op tn_op_packed_attention;

#endif
