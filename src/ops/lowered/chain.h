/* Chain: elementwise functions of float32 inputs that broadcast, in one pass over memory. */
#ifndef TN_OPS_LOWERED_CHAIN_H
#define TN_OPS_LOWERED_CHAIN_H

#include "ops/elementwise/broadcast.h"

typedef struct tn_chain_parameters {
  tn_link links[TN_MOST_LINKS];
  size_t count;
} tn_chain_parameters;

extern const tn_op tn_op_chain;

#endif
