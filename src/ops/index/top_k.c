/* TopK. Every dtype is ranked through unsigned keys, in a heap of the best k so far. */
#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "kernels/movement.h"
#include "ops/shape/arguments.h"

enum { X, K };
enum { VALUES, INDICES };
enum { BLOCK = 256 };

/* The results are always sorted, which `sorted` = 0 allows too. */
typedef struct top_k_attributes {
  int64_t axis, largest, sorted;
} top_k_attributes;

static tn_error *infer(tn_infer *context) {
  const tn_type *x = context->inputs[X];
  TN_TRY(tn_infer_dtype(context, X, TN_NUMBERS));
  tn_dim k;
  TN_TRY(tn_integer_from_input(context, K, "K", &k));
  tn_shape shape = tn_shape_of(x);
  if (tn_has_rank(x)) {
    int axis;
    TN_TRY(tn_resolve_axis(((const top_k_attributes *)context->attributes)->axis, x->rank, &axis));
    TN_REQUIRE(!tn_dim_at_most(k, tn_dim_of(-1)) &&
                   !tn_dim_at_most(tn_dim_add(x->dims[axis], tn_dim_of(1)), k),
               "K is %s, but must be from 0 to %s, the size of axis %d", tn_show_dim(k).text,
               tn_show_dim(x->dims[axis]).text, axis);
    shape.dims[axis] = k;
  }
  TN_TRY(tn_infer_output(context, VALUES, x->dtype, &shape));
  return tn_infer_output(context, INDICES, TN_INT64, &shape);
}

typedef struct top_k_step {
  tn_dtype dtype;
  size_t element_size, length, inner, k;
  uint64_t flip; /* Turns the order round, for the smallest. */
} top_k_step;

typedef struct candidate {
  uint64_t key;
  size_t index;
} candidate;

/* Of equal elements, the earlier is the better. */
static bool is_worse(candidate a, candidate b) {
  return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Puts `moved` at or below `at`, in a heap whose root is the worst. */
static void sift_down(candidate *heap, size_t count, size_t at, candidate moved) {
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
    if (!is_worse(heap[child], moved)) {
      break;
    }
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

#define SIGN_BIT ((uint64_t)1 << 63)

/* NaN is the largest, and the two zeros are equal. */
static uint64_t key_of_real(double value) {
  uint64_t bits;
  value += 0.0;
  memcpy(&bits, &value, sizeof bits);
  return isnan(value) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static void read_keys(const top_k_step *step, const char *source, size_t count, uint64_t *keys) {
  union {
    double reals[BLOCK];
    uint64_t integers[BLOCK];
  } dense, wide;
  if (step->inner > 1) {
    ptrdiff_t size = (ptrdiff_t)step->element_size;
    tn_plane column = {.unit = step->element_size,
                       .rows = 1,
                       .columns = count,
                       .source_column = size * (ptrdiff_t)step->inner,
                       .target_column = size};
    tn_move_plane(&dense, source, &column);
    source = (const char *)&dense;
  }
  bool is_real = tn_dtype_in(step->dtype, TN_FLOATS),
       is_signed = tn_dtype_in(step->dtype, TN_SIGNED);
  tn_convert(is_real     ? TN_FLOAT64
             : is_signed ? TN_INT64
                         : TN_UINT64,
             &wide, step->dtype, source, count);
  uint64_t flip = step->flip ^ (is_signed ? SIGN_BIT : 0);
  for (size_t i = 0; i < count; i++) {
    keys[i] = (is_real ? key_of_real(wide.reals[i]) : wide.integers[i]) ^ flip;
  }
}

/* Leaves the best k of a row in `heap`, the best first. */
static void select_best(const top_k_step *step, const char *row, candidate *heap) {
  size_t k = step->k;
  for (size_t first = 0; first < step->length; first += BLOCK) {
    uint64_t keys[BLOCK];
    size_t count = TN_MIN(step->length - first, BLOCK);
    read_keys(step, row + first * step->inner * step->element_size, count, keys);
    for (size_t i = 0; i < count; i++) {
      candidate next = {keys[i], first + i};
      if (next.index < k) {
        sift_down(heap, k, k - 1 - next.index, next); /* The heap is built from its leaves up. */
      } else if (next.key > heap[0].key) {
        sift_down(heap, k, 0, next);
      }
    }
  }
  for (size_t last = k - 1; last > 0; last--) {
    candidate worst = heap[0];
    sift_down(heap, last, 0, heap[last]);
    heap[last] = worst;
  }
}

static void rank_rows(const void *parameters, const tn_frame *frame, size_t begin, size_t end) {
  const top_k_step *step = parameters;
  size_t size = step->element_size, inner = step->inner;
  candidate *best = frame->scratch;
  for (size_t item = begin; item < end; item++) {
    size_t outer = item / inner, column = item % inner;
    const char *row =
        (const char *)frame->inputs[X] + (outer * step->length * inner + column) * size;
    select_best(step, row, best);
    for (size_t i = 0; i < step->k; i++) {
      size_t at = (outer * step->k + i) * inner + column;
      memcpy((char *)frame->outputs[VALUES] + at * size, row + best[i].index * inner * size, size);
      ((int64_t *)frame->outputs[INDICES])[at] = (int64_t)best[i].index;
    }
  }
}

static tn_error *bind(tn_bind *context) {
  const top_k_attributes *attributes = context->attributes;
  const tn_operand *x = context->inputs[X];
  int axis = tn_valid_axis(attributes->axis, x->rank);
  top_k_step step = {.dtype = x->dtype,
                     .element_size = tn_dtype_size(x->dtype),
                     .length = (size_t)x->dims[axis],
                     .inner = tn_count_between(x->dims, axis + 1, x->rank),
                     .k = (size_t)tn_bound_integer(context, K, 0),
                     .flip = attributes->largest ? 0 : UINT64_MAX};
  tn_work work = {.items = x->count / step.length,
                  .cost_each = 8 * step.length,
                  .scratch = tn_size_multiply(step.k, sizeof(candidate))};
  return tn_bind_step(context, rank_rows, &step, sizeof step, work);
}

static const tn_field fields[] = {
    {TN_FIELD(top_k_attributes, axis), .integer = -1},
    {TN_FIELD(top_k_attributes, largest), .integer = 1},
    {TN_FIELD(top_k_attributes, sorted), .integer = 1},
    {0},
};

const tn_op tn_op_top_k = {
    .name = "TopK",
    .inputs = {2, 2},
    .outputs = {2, 2},
    .fields = fields,
    .shape_ports = TN_PORT(K),
    .infer = infer,
    .bind = bind,
};
