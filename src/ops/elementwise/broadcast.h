/* Steps that apply an elementwise function to operands broadcast to the shape of its result. */
#ifndef TN_OPS_ELEMENTWISE_BROADCAST_H
#define TN_OPS_ELEMENTWISE_BROADCAST_H

#include "kernels/map.h"
#include "ops/elementwise/slot.h"

/* The result may be an operand that has as many elements and bytes. */
typedef struct tn_map_call {
  tn_map function;
  tn_slot result;
  tn_slot operands[TN_MAP_OPERANDS];
  float alpha, beta;
} tn_map_call;

/* Operands and the result may have any dtypes, and are converted a tile at a time. */
tn_error *tn_bind_map(tn_bind *context, const tn_map_call *call);

/* Chooses between the last two operands by the first, and ignores `function`. */
tn_error *tn_bind_selection(tn_bind *context, const tn_map_call *call);

#endif
