/* RotaryEmbedding: x * cos + (-second half, first half) * sin. The root is the Concat of the
 * halves.
 */
#include "passes/fusion/algebra.h"
#include "passes/fusion/fusion.h"
#include "passes/fusion/view.h"

typedef struct rotation {
  tn_value *x, *cosines, *sines, *result;
  int64_t half;
} rotation;

static bool is_half_of(const tn_value *part, const tn_value *x, int64_t half, int64_t start) {
  tn_view view;
  tn_view wanted = {.count = 2,
                    .runs = {{tn_dim_product(x->type->dims, 3), tn_dim_of(2 * half)},
                             {tn_dim_of(half), tn_dim_of(1)}}};
  return tn_view_in(part, x, &view) && tn_dim_is(view.offset, start) && tn_same_runs(view, wanted);
}

static tn_error *match_halves(tn_rewrite *rewrite, rotation *found) {
  const tn_node *concat = rewrite->root;
  const tn_type *type = concat->outputs->type;
  TN_REQUIRE(concat->input_count == 2 && type->rank == 4 &&
                 (tn_int_setting(concat, "axis") + 4) % 4 == 3 && tn_dim_is_fixed(type->dims[3]),
             "it does not join two halves of each head");
  tn_value *negated = tn_node_read(concat, 0), *first = tn_node_read(concat, 1);
  double sign = 1;
  tn_value *second = tn_made_by(negated, TN_OP_NEG) ? tn_node_read(negated->producer, 0)
                                                    : tn_before_scaling(negated, &sign);
  TN_REQUIRE(sign == -1 || tn_made_by(negated, TN_OP_NEG), "its first operand is not negated");
  found->half = type->dims[3].constant / 2;
  found->x = tn_moved_from(first);
  TN_REQUIRE(tn_same_shape(found->x, concat->outputs) &&
                 is_half_of(first, found->x, found->half, 0) &&
                 is_half_of(second, found->x, found->half, found->half),
             "its operands are not the second and the first half of one value");
  return tn_absorb(rewrite, negated->producer);
}

static tn_error *match_sum(tn_rewrite *rewrite, rotation *found) {
  tn_node *turned, *sum;
  TN_TRY(tn_follow(rewrite->root->outputs, &turned));
  TN_REQUIRE(turned->code == TN_OP_MUL, "'%s' does not multiply by sines", turned->name);
  TN_TRY(tn_follow(turned->outputs, &sum));
  tn_node *kept =
      sum->code == TN_OP_ADD ? tn_made_by(tn_other_operand(sum, turned->outputs), TN_OP_MUL) : NULL;
  TN_REQUIRE(kept && (tn_node_read(kept, 0) == found->x || tn_node_read(kept, 1) == found->x),
             "'%s' does not add %s times cosines", sum->name, tn_show_value(found->x).text);
  found->sines = tn_other_operand(turned, rewrite->root->outputs);
  found->cosines = tn_other_operand(kept, found->x);
  found->result = sum->outputs;
  return tn_absorb(rewrite, kept);
}

static bool has_last_dim(const tn_value *value, int64_t size) {
  return value->type->rank > 0 && tn_dim_is(value->type->dims[value->type->rank - 1], size);
}

/* The input of which the value's producer treats the elements of a row alike, else NULL. */
static const tn_value *rows_before(const tn_value *value) {
  const tn_node *node = value->producer;
  tn_value *input = tn_node_read(node, 0);
  int64_t last = value->type->rank - 1, step = 1;
  double factor = 1;
  switch (node->code) {
    case TN_OP_COS:
    case TN_OP_SIN:
    case TN_OP_CAST:
    case TN_OP_RESHAPE:
    case TN_OP_SQUEEZE:
    case TN_OP_UNSQUEEZE:
    case TN_OP_EXPAND:
      return input;
    case TN_OP_SLICE:
      return !tn_node_read(node, 4) || tn_known_integers(tn_node_read(node, 4), &step, 1) == 1
                 ? (step == 1 ? input : NULL)
                 : NULL;
    case TN_OP_GATHER:
      return tn_int_setting(node, "axis") == 0 && input->type->rank > 1 ? input : NULL;
    case TN_OP_TRANSPOSE:
      return tn_ints_setting(node, "perm").items &&
                     tn_ints_setting(node, "perm").items[last] == last
                 ? input
                 : NULL;
    default:
      input = tn_before_scaling((tn_value *)value, &factor);
      return input == value ? NULL : input;
  }
}

/* The operator has one angle for both elements of a pair. */
static tn_error *check_halves_equal(tn_rewrite *rewrite, const tn_value *given, size_t half) {
  const tn_value *value = given;
  while (value && has_last_dim(value, 2 * (int64_t)half) && value->producer) {
    const tn_node *node = value->producer;
    if (node->code == TN_OP_CONCAT && node->input_count == 2 &&
        tn_node_read(node, 0) == tn_node_read(node, 1) &&
        has_last_dim(tn_node_read(node, 0), (int64_t)half)) {
      return NULL;
    }
    value = rows_before(value);
  }
  TN_REQUIRE(tn_constant_of(value) && has_last_dim(value, 2 * (int64_t)half),
             "the two halves of %s are not known to be equal", tn_show_value(given).text);
  double *numbers;
  TN_TRY(tn_read_numbers(rewrite, value, &numbers));
  for (size_t row = 0; row < value->tensor->count; row += 2 * half) {
    for (size_t i = row; i < row + half; i++) {
      TN_REQUIRE(numbers[i] == numbers[i + half], "the two halves of %s differ",
                 tn_show_value(value).text);
    }
  }
  return NULL;
}

static bool is_shared_along(const tn_value *angles, int axis) {
  int own = axis - (4 - angles->type->rank);
  return own < 0 || tn_dim_is(angles->type->dims[own], 1);
}

/* The first halves, as [batch, length, half], for x as [batch, heads, length, size]. */
static tn_error *build_cache(tn_rewrite *rewrite, const rotation *found, int head_axis,
                             tn_value **angles) {
  TN_TRY(check_halves_equal(rewrite, *angles, (size_t)found->half));

  while ((*angles)->type->rank < 4) {
    TN_TRY(tn_build_with_list(rewrite, TN_OP_UNSQUEEZE, *angles, TN_INTS(0), angles));
  }
  TN_TRY(tn_build_with_list(rewrite, TN_OP_SQUEEZE, *angles, TN_INTS(head_axis), angles));
  tn_value *slice[4] = {*angles};
  TN_TRY(tn_build_list(rewrite, TN_INTS(0), &slice[1]));
  TN_TRY(tn_build_list(rewrite, TN_INTS(found->half), &slice[2]));
  TN_TRY(tn_build_list(rewrite, TN_INTS(2), &slice[3]));
  TN_TRY(tn_build(rewrite, TN_OP_SLICE, slice, 4, NULL, 0, angles));
  TN_TRY(tn_expand_axis(rewrite, angles, -3, found->x, 0));
  return tn_expand_axis(rewrite, angles, -2, found->x, 2);
}

static tn_error *build_rotation(tn_rewrite *rewrite, const rotation *found, tn_value **out) {
  bool is_joined = tn_find_joined_heads(found->x);
  tn_value *x = found->x;
  TN_TRY(is_joined ? tn_join_heads(rewrite, x, &x) : NULL);
  tn_attribute heads = {"num_heads", TN_ATTRIBUTE_INT, .integer = found->x->type->dims[1].constant};
  TN_TRY(tn_build(rewrite, TN_OP_ROTARY_EMBEDDING, TN_VALUES(x, found->cosines, found->sines),
                  &heads, is_joined, out));
  return is_joined ? tn_split_heads(rewrite, *out, found->x->type, out) : NULL;
}

static tn_error *fuse(tn_rewrite *rewrite) {
  rotation found;
  TN_TRY(match_halves(rewrite, &found));
  TN_TRY(match_sum(rewrite, &found));
  int head_axis = is_shared_along(found.cosines, 1) && is_shared_along(found.sines, 1) ? 1 : 2;
  TN_REQUIRE(is_shared_along(found.cosines, head_axis) && is_shared_along(found.sines, head_axis),
             "the angles differ from head to head");
  TN_REQUIRE(tn_may_broadcast_to(found.result->type, found.x->type), "the angles repeat %s",
             tn_show_value(found.x).text);
  TN_TRY(head_axis == 2 ? tn_build_swap(rewrite, found.x, 1, 2, &found.x) : NULL);
  TN_TRY(build_cache(rewrite, &found, head_axis, &found.cosines));
  TN_TRY(build_cache(rewrite, &found, head_axis, &found.sines));
  tn_value *fused;
  TN_TRY(build_rotation(rewrite, &found, &fused));
  TN_TRY(head_axis == 2 ? tn_build_swap(rewrite, fused, 1, 2, &fused) : NULL);
  return tn_replace(rewrite, found.result, fused);
}

const tn_rule tn_rotary_fusion = {"rotary_embedding", TN_ROOTS(TN_OP_CONCAT), fuse};
