/* Shape and Size. */
#include "ops/movement/copy.h"

typedef struct shape_attributes {
  int64_t start;
  tn_maybe_int end;
} shape_attributes;

static int clamp_axis(int64_t axis, int rank) {
  return (int)(axis < 0 ? TN_MAX(axis + rank, 0) : TN_MIN(axis, rank));
}

/* The output's elements are these numbers, which outlive the step. */
static tn_error *bind_numbers(tn_bind *context, const int64_t *numbers) {
  tn_copy copy;
  tn_copy_whole(&copy, context->outputs[0]->rank, context->outputs[0]->dims);
  return tn_bind_copy_constant(context, 0, numbers, &copy);
}

static tn_error *infer_shape(tn_infer *context) {
  const shape_attributes *attributes = context->attributes;
  const tn_type *x = context->inputs[0];
  tn_shape shape = tn_shape_unknown(1);
  if (!tn_has_rank(x)) {
    return tn_infer_output(context, 0, TN_INT64, &shape);
  }
  int start = clamp_axis(attributes->start, x->rank);
  int end = attributes->end.given ? clamp_axis(attributes->end.value, x->rank) : x->rank;
  shape.dims[0] = tn_dim_of(TN_MAX(end - start, 0));
  TN_TRY(tn_infer_output(context, 0, TN_INT64, &shape));
  tn_dim *contents;
  TN_TRY(tn_infer_contents(context, 0, &contents));
  for (int axis = start; contents && axis < end; axis++) {
    contents[axis - start] = x->dims[axis];
  }
  return NULL;
}

static tn_error *bind_shape(tn_bind *context) {
  const shape_attributes *attributes = context->attributes;
  const tn_operand *x = context->inputs[0];
  return bind_numbers(context, x->dims + clamp_axis(attributes->start, x->rank));
}

static const tn_field shape_fields[] = {
    {TN_FIELD(shape_attributes, start)},
    {TN_FIELD(shape_attributes, end)},
    {0},
};

const tn_op tn_op_shape = {
    .name = "Shape",
    .inputs = {1, 1},
    .fields = shape_fields,
    .traits = TN_OP_READS_ONLY_SHAPES,
    .infer = infer_shape,
    .bind = bind_shape,
};

static tn_error *infer_size(tn_infer *context) {
  tn_shape scalar = tn_shape_unknown(0);
  TN_TRY(tn_infer_output(context, 0, TN_INT64, &scalar));
  tn_dim *contents;
  TN_TRY(tn_infer_contents(context, 0, &contents));
  if (contents) {
    contents[0] = tn_type_count(context->inputs[0]);
  }
  return NULL;
}

static tn_error *bind_size(tn_bind *context) {
  int64_t *count = TN_ARENA_NEW(context->arena, int64_t);
  TN_NEED(count);
  *count = (int64_t)context->inputs[0]->count;
  return bind_numbers(context, count);
}

const tn_op tn_op_size = {
    .name = "Size",
    .inputs = {1, 1},
    .traits = TN_OP_READS_ONLY_SHAPES,
    .infer = infer_size,
    .bind = bind_size,
};
