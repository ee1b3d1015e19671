/* The operator Chain. */
#include "ops/lowered/chain.h"

#include "ops/elementwise/elementwise.h"

static tn_error *infer(tn_infer *context) {
  for (size_t port = 0; port < context->input_count; port++) {
    TN_TRY(tn_infer_dtype(context, port, TN_DTYPE(TN_FLOAT32)));
  }
  return tn_infer_broadcast(context, TN_FLOAT32);
}

static tn_error *bind(tn_bind *context) {
  const tn_chain_parameters *chain = context->attributes;
  tn_map_call call = tn_call_on_inputs(context, TN_MAP_COPY, context->input_count);
  return tn_bind_links(context, &call, chain->links, chain->count);
}

const tn_op tn_op_chain = {
    .name = "Chain",
    .inputs = {1, TN_MOST_CHAIN_OPERANDS},
    .infer = infer,
    .bind = bind,
};
