/* Transpose, and the two operators that transpose blocks: DepthToSpace and SpaceToDepth. */
#include <inttypes.h>

#include "ops/movement/copy.h"

/* A NULL `order` reverses the axes. */
static int source_axis(const int64_t *order, int rank, int axis) {
  return order ? tn_valid_axis(order[axis], rank) : rank - 1 - axis;
}

static void permute(tn_copy *copy, int rank, const int64_t *dims, const int64_t *order) {
  tn_copy whole;
  tn_copy_whole(&whole, rank, dims);
  tn_copy_whole(copy, rank, dims);
  for (int axis = 0; axis < rank; axis++) {
    copy->axes[axis] = whole.axes[source_axis(order, rank, axis)];
  }
  tn_copy_pack_target(copy);
}

typedef struct transpose_attributes {
  tn_ints perm;
} transpose_attributes;

static void plan_transpose(const void *attributes, const tn_operand *input,
                           const tn_operand *output, tn_copy *copy) {
  permute(copy, input->rank, input->dims, ((const transpose_attributes *)attributes)->perm.items);
}

static tn_error *infer_transpose(tn_infer *context) {
  tn_ints perm = ((const transpose_attributes *)context->attributes)->perm;
  const tn_type *x = context->inputs[0];
  int rank = x->rank;
  if (perm.items) {
    TN_REQUIRE(tn_has_rank(x) ? perm.count == (size_t)rank : perm.count <= TN_MAX_RANK,
               "perm %s must name each axis of the input once",
               tn_show_ints(perm.items, perm.count).text);
    rank = (int)perm.count;
    tn_axis_list axes;
    TN_TRY(tn_context(tn_axes_from_attribute(perm, rank, &axes), "perm"));
  }
  tn_shape shape = tn_shape_unknown(rank);
  for (int axis = 0; axis < x->rank; axis++) {
    shape.dims[axis] = x->dims[source_axis(perm.items, rank, axis)];
  }
  return tn_infer_planned_copy(context, &shape, plan_transpose);
}

static tn_error *bind_transpose(tn_bind *context) {
  return tn_bind_planned_copy(context, plan_transpose);
}

static const tn_field transpose_fields[] = {{TN_FIELD(transpose_attributes, perm)}, {0}};

const tn_op tn_op_transpose = {
    .name = "Transpose",
    .inputs = {1, 1},
    .fields = transpose_fields,
    .dtypes = TN_WHOLE_BYTES,
    .infer = infer_transpose,
    .bind = bind_transpose,
};

enum { BATCH, CHANNELS, HEIGHT, WIDTH, IMAGE_RANK, BLOCKED_RANK = IMAGE_RANK + 2 };
enum { DEPTH_COLUMN_ROW, COLUMN_ROW_DEPTH };

typedef struct block_attributes {
  int64_t blocksize;
  tn_choice mode;
} block_attributes;

static tn_error *read_image(const tn_infer *context, tn_shape *shape, tn_dim *side) {
  int64_t blocksize = ((const block_attributes *)context->attributes)->blocksize;
  TN_REQUIRE(blocksize >= 1 && blocksize <= INT32_MAX,
             "blocksize must be from 1 to 2^31 - 1, not %" PRId64, blocksize);
  TN_TRY(tn_infer_rank(context, 0, IMAGE_RANK, IMAGE_RANK));
  const tn_type *x = context->inputs[0];
  *shape = tn_has_rank(x) ? tn_shape_of(x) : tn_shape_unknown(IMAGE_RANK);
  *side = tn_dim_of(blocksize);
  return NULL;
}

static tn_error *divide_axis(tn_shape *shape, int axis, tn_dim divisor) {
  tn_dim *size = &shape->dims[axis];
  TN_REQUIRE(!tn_dim_is_fixed(*size) || size->constant % divisor.constant == 0,
             "axis %d has size %" PRId64 ", but blocksize needs a multiple of %" PRId64, axis,
             size->constant, divisor.constant);
  *size = tn_dim_divide(*size, divisor);
  return NULL;
}

static tn_error *infer_depth_to_space(tn_infer *context) {
  tn_shape shape;
  tn_dim side;
  TN_TRY(read_image(context, &shape, &side));
  TN_TRY(divide_axis(&shape, CHANNELS, tn_dim_multiply(side, side)));
  shape.dims[HEIGHT] = tn_dim_multiply(shape.dims[HEIGHT], side);
  shape.dims[WIDTH] = tn_dim_multiply(shape.dims[WIDTH], side);
  return tn_infer_rearranged(context, &shape);
}

static tn_error *bind_blocks(tn_bind *context, const int64_t *dims, const int64_t *order) {
  tn_copy copy;
  permute(&copy, BLOCKED_RANK, dims, order);
  return tn_bind_copy(context, 0, 0, &copy);
}

static tn_error *bind_depth_to_space(tn_bind *context) {
  const block_attributes *attributes = context->attributes;
  const int64_t *x = context->inputs[0]->dims;
  int64_t side = attributes->blocksize, depth = context->outputs[0]->dims[CHANNELS];
  if (attributes->mode == DEPTH_COLUMN_ROW) {
    return bind_blocks(context, (int64_t[]){x[BATCH], side, side, depth, x[HEIGHT], x[WIDTH]},
                       (int64_t[]){0, 3, 4, 1, 5, 2});
  }
  return bind_blocks(context, (int64_t[]){x[BATCH], depth, side, side, x[HEIGHT], x[WIDTH]},
                     (int64_t[]){0, 1, 4, 2, 5, 3});
}

static const tn_field depth_to_space_fields[] = {
    {TN_FIELD(block_attributes, blocksize), .required = true},
    {TN_FIELD(block_attributes, mode), TN_CHOICES("DCR", "CRD")},
    {0},
};

const tn_op tn_op_depth_to_space = {
    .name = "DepthToSpace",
    .inputs = {1, 1},
    .fields = depth_to_space_fields,
    .dtypes = TN_WHOLE_BYTES,
    .infer = infer_depth_to_space,
    .bind = bind_depth_to_space,
};

static tn_error *infer_space_to_depth(tn_infer *context) {
  tn_shape shape;
  tn_dim side;
  TN_TRY(read_image(context, &shape, &side));
  TN_TRY(divide_axis(&shape, HEIGHT, side));
  TN_TRY(divide_axis(&shape, WIDTH, side));
  shape.dims[CHANNELS] = tn_dim_multiply(shape.dims[CHANNELS], tn_dim_multiply(side, side));
  return tn_infer_rearranged(context, &shape);
}

static tn_error *bind_space_to_depth(tn_bind *context) {
  int64_t side = ((const block_attributes *)context->attributes)->blocksize;
  const int64_t *x = context->inputs[0]->dims, *y = context->outputs[0]->dims;
  return bind_blocks(context, (int64_t[]){x[BATCH], x[CHANNELS], y[HEIGHT], side, y[WIDTH], side},
                     (int64_t[]){0, 3, 5, 1, 2, 4});
}

static const tn_field space_to_depth_fields[] = {
    {TN_FIELD(block_attributes, blocksize), .required = true},
    {0},
};

const tn_op tn_op_space_to_depth = {
    .name = "SpaceToDepth",
    .inputs = {1, 1},
    .fields = space_to_depth_fields,
    .dtypes = TN_WHOLE_BYTES,
    .infer = infer_space_to_depth,
    .bind = bind_space_to_depth,
};
