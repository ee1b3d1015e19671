/* Elementwise functions of symbolic integers, for following the tensors that carry shapes. */
#ifndef TN_OPS_ELEMENTWISE_CONTENTS_H
#define TN_OPS_ELEMENTWISE_CONTENTS_H

#include "graph/infer.h"
#include "kernels/map.h"

/* What the kernel would give, or unknown. Booleans are 0 and 1. */
tn_dim tn_follow_map(tn_map function, tn_dim a, tn_dim b);
tn_dim tn_follow_logic(tn_map function, tn_dim a, tn_dim b);
tn_dim tn_follow_selection(tn_dim condition, tn_dim yes, tn_dim no);

/* Converts to int64, int32 or bool. An expression is taken to fit an int32 if its constant does. */
tn_dim tn_follow_cast(tn_dtype to, tn_dim a);

/* Room for the contents of the first output; NULL if they are not followed, or no input has any. */
tn_error *tn_begin_contents(tn_infer *context, tn_dim **out);

/* The element of an input that is broadcast to this one of the first output. */
tn_dim tn_broadcast_content(const tn_infer *context, size_t port, size_t index);

static inline size_t tn_content_count(const tn_type *type) {
  return (size_t)tn_type_count(type).constant;
}

#endif
