/* Checks parameters against the number of channels. */
#include "ops/normalize/channels.h"

tn_error *tn_infer_channels(const tn_infer *context, tn_dim *out) {
  const tn_type *x = context->inputs[0];
  tn_dim channels = tn_has_rank(x) ? tn_dim_of(1) : tn_dim_unknown();
  if (x->rank >= 2) {
    channels = x->dims[1];
  }
  for (size_t port = 1; port < context->input_count; port++) {
    const tn_type *list = context->inputs[port];
    TN_TRY(tn_infer_rank(context, port, 1, 1));
    tn_dim length = tn_has_rank(list) ? list->dims[0] : tn_dim_unknown(), expected = channels;
    TN_REQUIRE(tn_dim_unify(expected, length, &channels),
               "input %zu has %s elements, but there are %s channels", port,
               tn_show_dim(length).text, tn_show_dim(expected).text);
  }
  *out = channels;
  return NULL;
}
