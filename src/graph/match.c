#include "graph/match.h"

#include "kernels/convert.h"

bool tn_is_scalar(const tn_value *value, double *out) {
  const tn_tensor *tensor = tn_constant_of(value);
  if (!tensor || tensor->count != 1 ||
      !tn_dtype_in(tensor->dtype, TN_NUMBERS | TN_DTYPE(TN_BOOL))) {
    return false;
  }
  tn_convert(TN_FLOAT64, out, tensor->dtype, tensor->data, 1);
  return true;
}

bool tn_same_shape(const tn_value *a, const tn_value *b) {
  if (!a || !b || !tn_has_rank(a->type) || a->type->rank != b->type->rank) {
    return a && a == b;
  }
  for (int axis = 0; axis < a->type->rank; axis++) {
    if (!tn_dim_equal(a->type->dims[axis], b->type->dims[axis])) {
      return false;
    }
  }
  return true;
}
