/* Expand and Tile, which repeat their input. */
#include <inttypes.h>

#include "ops/movement/copy.h"

/* Each axis of the output is so many repeats of the input's; Expand is the case where one of the
 * two factors is 1. */
static void plan_repeats(const void *attributes, const tn_operand *input, const tn_operand *output,
                         tn_copy *copy) {
  copy->rank = 2 * output->rank;
  copy->source_offset = copy->target_offset = 0;
  ptrdiff_t stride = 1;
  tn_copy_axis *pair = copy->axes + copy->rank;
  for (int back = 1; back <= output->rank; back++) {
    int64_t length = back <= input->rank ? input->dims[input->rank - back] : 1;
    pair -= 2;
    pair[0] = (tn_copy_axis){.length = (size_t)(output->dims[output->rank - back] / length)};
    pair[1] = (tn_copy_axis){.length = (size_t)length, .source_stride = stride};
    stride *= length;
  }
  tn_copy_pack_target(copy);
}

static tn_error *bind(tn_bind *context) { return tn_bind_planned_copy(context, plan_repeats); }

static tn_error *read_counts(const tn_infer *context, const char *name, tn_shape *counts) {
  TN_TRY(tn_shape_from_input(context, 1, counts));
  for (int axis = 0; axis < counts->rank; axis++) {
    tn_dim count = counts->dims[axis];
    TN_REQUIRE(!tn_dim_is_fixed(count) || count.constant >= 0,
               "'%s' holds %" PRId64 ", but may hold nothing negative", name, count.constant);
  }
  return NULL;
}

static tn_error *infer_expand(tn_infer *context) {
  tn_shape shape;
  TN_TRY(read_counts(context, "shape", &shape));
  TN_TRY(tn_broadcast(&shape, context->inputs[0]));
  return tn_infer_planned_copy(context, &shape, plan_repeats);
}

const tn_op tn_op_expand = {
    .name = "Expand",
    .inputs = {2, 2},
    .shape_ports = TN_PORT(1),
    .dtypes = TN_WHOLE_BYTES,
    .infer = infer_expand,
    .bind = bind,
};

static tn_error *infer_tile(tn_infer *context) {
  const tn_type *x = context->inputs[0];
  tn_shape shape;
  TN_TRY(read_counts(context, "repeats", &shape));
  if (!tn_has_rank(x) || shape.rank == TN_UNKNOWN_RANK) {
    return tn_infer_only_rank(context, tn_has_rank(x) ? x->rank : shape.rank);
  }
  TN_REQUIRE(shape.rank == x->rank, "'repeats' holds %d numbers, but the input has rank %d",
             shape.rank, x->rank);
  for (int axis = 0; axis < x->rank; axis++) {
    shape.dims[axis] = tn_dim_multiply(shape.dims[axis], x->dims[axis]);
  }
  return tn_infer_planned_copy(context, &shape, plan_repeats);
}

const tn_op tn_op_tile = {
    .name = "Tile",
    .inputs = {2, 2},
    .shape_ports = TN_PORT(1),
    .dtypes = TN_WHOLE_BYTES,
    .infer = infer_tile,
    .bind = bind,
};
