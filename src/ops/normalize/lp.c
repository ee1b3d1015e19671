/* LpNormalization: a reduction and a division. */
#include <string.h>

#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduction.h"

typedef struct lp_attributes {
  int64_t axis, p;
} lp_attributes;

static tn_error *infer(tn_infer *context) {
  const lp_attributes *attributes = context->attributes;
  TN_REQUIRE(attributes->p == 1 || attributes->p == 2, "p must be 1 or 2, not %lld",
             (long long)attributes->p);
  return tn_infer_along_axis(context, TN_FLOATS, attributes->axis);
}

static tn_error *bind(tn_bind *context) {
  const lp_attributes *attributes = context->attributes;
  tn_map_call division = tn_call_on_inputs(context, TN_MAP_DIVIDE_OR_ZERO, 1);
  tn_slot x = division.operands[0], norms = x;
  int axis;
  TN_TRY(tn_resolve_axis(attributes->axis, x.rank, &axis));
  int64_t dims[TN_MAX_RANK];
  norms.dims = memcpy(dims, x.dims, (size_t)x.rank * sizeof *dims);
  norms.count /= (size_t)dims[axis];
  dims[axis] = 1;
  division.operands[1] = tn_temporary_slot(context, norms, tn_compute_dtype(x.dtype));

  tn_reduction norm = attributes->p == 1 ? (tn_reduction){TN_FOLD_SUM_ABS}
                                         : (tn_reduction){TN_FOLD_SUM_SQUARES, TN_CLOSE_ROOT};
  TN_TRY(tn_bind_reduction(context, norm, division.operands[1], x, 1U << axis));
  return tn_bind_map(context, &division);
}

const tn_op tn_op_lp_normalization = {
    .name = "LpNormalization",
    .inputs = {1, 1},
    .fields = (const tn_field[]){{TN_FIELD(lp_attributes, axis), .integer = -1},
                                 {TN_FIELD(lp_attributes, p), .integer = 2},
                                 {0}},
    .infer = infer,
    .bind = bind,
};
