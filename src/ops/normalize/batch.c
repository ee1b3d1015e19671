/* BatchNormalization, put together from reductions and elementwise steps. */
#include "ops/elementwise/broadcast.h"
#include "ops/normalize/channels.h"
#include "ops/reduce/reduction.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE };
enum { Y, RUNNING_MEAN, RUNNING_VARIANCE };

typedef struct batch_attributes {
  float epsilon, momentum;
  int64_t training_mode;
} batch_attributes;

static const tn_field fields[] = {
    {TN_FIELD(batch_attributes, epsilon), .real = 1e-5F},
    {TN_FIELD(batch_attributes, momentum), .real = 0.9F},
    {TN_FIELD(batch_attributes, training_mode)},
    {0},
};

static tn_error *infer(tn_infer *context) {
  const batch_attributes *attributes = context->attributes;
  TN_REQUIRE(attributes->training_mode || context->output_count == 1,
             "the running mean and variance are outputs only with training_mode=1");
  tn_dtype affine_dtype, statistics_dtype;
  tn_shape list = {.rank = 1};
  TN_TRY(tn_infer_dtype(context, X, TN_FLOATS));
  TN_TRY(tn_infer_common_dtype(context, SCALE, BIAS + 1, TN_FLOATS, &affine_dtype));
  TN_TRY(tn_infer_common_dtype(context, MEAN, VARIANCE + 1, TN_FLOATS, &statistics_dtype));
  TN_TRY(tn_infer_rank(context, X, 1, TN_MAX_RANK));
  TN_TRY(tn_infer_channels(context, &list.dims[0]));
  TN_TRY(tn_infer_output(context, RUNNING_MEAN, statistics_dtype, &list));
  TN_TRY(tn_infer_output(context, RUNNING_VARIANCE, statistics_dtype, &list));
  return tn_infer_output_like(context, Y, context->inputs[X]->dtype, context->inputs[X]);
}

/* Gives a list the shape [channels, 1, ...], in which it broadcasts along the input's channels. */
static tn_slot by_channel(tn_slot list, const int64_t *dims, tn_slot x) {
  list.dims = dims;
  list.rank = TN_MAX(x.rank - 1, 1);
  return list;
}

/* Replaces the given mean and variance with the batch's, and blends the two into the outputs. */
static tn_error *bind_statistics(tn_bind *context, tn_slot *inputs) {
  const batch_attributes *attributes = context->attributes;
  tn_slot x = inputs[X], squares = tn_temporary_slot(context, x, tn_compute_dtype(x.dtype));
  tn_axes axes = tn_all_axes(x.rank) & ~(1U << 1);
  for (size_t port = MEAN; port <= VARIANCE; port++) {
    tn_slot given = inputs[port], running = tn_output_slot(context, RUNNING_MEAN + port - MEAN);
    inputs[port] = tn_temporary_slot(context, given, squares.dtype);
    if (port == VARIANCE) {
      TN_TRY(tn_bind_map(context,
                         &(tn_map_call){TN_MAP_SQUARED_DIFFERENCE, squares, {x, inputs[MEAN]}}));
    }
    TN_TRY(tn_bind_reduction(context, (tn_reduction){TN_FOLD_SUM, TN_CLOSE_MEAN}, inputs[port],
                             port == MEAN ? x : squares, axes));
    tn_map_call blend = {TN_MAP_BLEND,
                         by_channel(running, given.dims, x),
                         {given, inputs[port]},
                         attributes->momentum};
    TN_TRY(tn_bind_map(context, &blend));
  }
  return NULL;
}

static tn_error *bind(tn_bind *context) {
  const batch_attributes *attributes = context->attributes;
  tn_slot x = tn_input_slot(context, X), inputs[VARIANCE + 1] = {x};
  int64_t dims[TN_MAX_RANK] = {(int64_t)context->inputs[SCALE]->count};
  for (int axis = 1; axis < TN_MAX_RANK; axis++) {
    dims[axis] = 1;
  }
  for (size_t port = SCALE; port <= VARIANCE; port++) {
    inputs[port] = by_channel(tn_input_slot(context, port), dims, x);
  }
  if (attributes->training_mode) {
    TN_TRY(bind_statistics(context, inputs));
  }
  /* x * factor + offset, where offset = bias - mean * factor. */
  tn_slot factor = tn_temporary_slot(context, inputs[SCALE], tn_compute_dtype(x.dtype));
  tn_slot offset = tn_temporary_slot(context, factor, factor.dtype);
  const tn_map_call calls[] = {
      {TN_MAP_DIVIDE_BY_ROOT, factor, {inputs[SCALE], inputs[VARIANCE]}, attributes->epsilon},
      {TN_MAP_MULTIPLY_ADD, offset, {inputs[MEAN], factor, inputs[BIAS]}, -1},
      {TN_MAP_MULTIPLY_ADD, tn_output_slot(context, Y), {x, factor, offset}, 1},
  };
  for (size_t i = 0; i < TN_COUNT_OF(calls); i++) {
    TN_TRY(tn_bind_map(context, &calls[i]));
  }
  tn_bind_may_overwrite(context, X);
  return NULL;
}

const tn_op tn_op_batch_normalization = {
    .name = "BatchNormalization",
    .inputs = {5, 5},
    .outputs = {1, 3},
    .fields = fields,
    .infer = infer,
    .bind = bind,
};
