/* RotaryEmbedding, which turns the halves a and b of each head. The root is the Concat in either of
 * its spellings: x * cos + Concat(-b, a) * sin, or Concat(a * cos - b * sin, b * cos + a * sin). */
#include "passes/fusion/algebra.h"
#include "passes/fusion/fusion.h"
#include "passes/fusion/view.h"

typedef struct rotation {
  tn_value *x, *cosines, *sines, *result;
  int64_t half;
  bool is_doubled; /* Whether the angles are given for both halves. */
} rotation;

static bool is_half_of(const tn_value *part, const tn_value *x, int64_t half, int64_t start) {
  tn_view view;
  tn_view wanted = {.count = 2,
                    .runs = {{tn_dim_product(x->type->dims, 3), tn_dim_of(2 * half)},
                             {tn_dim_of(half), tn_dim_of(1)}}};
  return tn_view_in(part, x, &view) && tn_dim_is(view.offset, start) && tn_same_runs(view, wanted);
}

static tn_error *match_halves(const tn_node *concat, rotation *found, const tn_value *first,
                              const tn_value *second) {
  found->x = tn_moved_from(first);
  TN_REQUIRE(tn_same_shape(found->x, concat->outputs) &&
                 is_half_of(first, found->x, found->half, 0) &&
                 is_half_of(second, found->x, found->half, found->half),
             "%s and %s are not the first and the second half of one value",
             tn_show_value(first).text, tn_show_value(second).text);
  return NULL;
}

static tn_error *match_sum(tn_rewrite *rewrite, rotation *found) {
  tn_value *negated = tn_node_read(rewrite->root, 0);
  double sign = 1;
  tn_value *second = tn_made_by(negated, TN_OP_NEG) ? tn_node_read(negated->producer, 0)
                                                    : tn_before_scaling(negated, &sign);
  TN_REQUIRE(sign == -1 || tn_made_by(negated, TN_OP_NEG), "its first operand is not negated");
  TN_TRY(match_halves(rewrite->root, found, tn_node_read(rewrite->root, 1), second));
  TN_TRY(tn_absorb(rewrite, negated->producer));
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
  found->is_doubled = true;
  return tn_absorb(rewrite, kept);
}

/* Whether the value is the product of these two, in either order. */
static bool is_product(const tn_value *value, const tn_value *one, const tn_value *other) {
  const tn_node *node = tn_made_by(value, TN_OP_MUL);
  return node && tn_other_operand(node, one) == other && tn_other_operand(node, other) == one;
}

/* Of a product's factors, the one that is cut from a value of the Concat's shape. */
static tn_value *half_in(const tn_node *product, const tn_node *concat) {
  bool is_first = tn_same_shape(tn_moved_from(tn_node_read(product, 0)), concat->outputs);
  return tn_node_read(product, !is_first);
}

static tn_error *match_parts(tn_rewrite *rewrite, rotation *found) {
  tn_node *concat = rewrite->root, *difference = tn_node_read(concat, 0)->producer;
  tn_node *sum = tn_made_by(tn_node_read(concat, 1), TN_OP_ADD);
  const tn_node *kept = tn_made_by(tn_node_read(difference, 0), TN_OP_MUL);
  const tn_node *turned = tn_made_by(tn_node_read(difference, 1), TN_OP_MUL);
  TN_REQUIRE(sum && kept && turned, "it does not join a difference of products and a sum");
  tn_value *a = half_in(kept, concat), *b = half_in(turned, concat);
  TN_TRY(match_halves(concat, found, a, b));
  found->cosines = tn_other_operand(kept, a);
  found->sines = tn_other_operand(turned, b);
  found->result = concat->outputs;
  size_t port = !is_product(tn_node_read(sum, 0), b, found->cosines);
  TN_REQUIRE(is_product(tn_node_read(sum, port), b, found->cosines) &&
                 is_product(tn_node_read(sum, !port), a, found->sines),
             "'%s' does not turn by the same angles as '%s'", sum->name, difference->name);
  TN_TRY(tn_absorb(rewrite, difference));
  return tn_absorb(rewrite, sum);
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
  TN_TRY(found->is_doubled ? check_halves_equal(rewrite, *angles, (size_t)found->half) : NULL);
  TN_REQUIRE(found->is_doubled || has_last_dim(*angles, found->half),
             "%s does not have an angle for each pair", tn_show_value(*angles).text);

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
  const tn_node *concat = rewrite->root;
  const tn_type *type = concat->outputs->type;
  TN_REQUIRE(concat->input_count == 2 && type->rank == 4 &&
                 (tn_int_setting(concat, "axis") + 4) % 4 == 3 && tn_dim_is_fixed(type->dims[3]) &&
                 type->dims[3].constant > 1,
             "it does not join two halves of each head");
  rotation found = {.half = type->dims[3].constant / 2};
  TN_TRY(tn_made_by(tn_node_read(concat, 0), TN_OP_SUB) ? match_parts(rewrite, &found)
                                                        : match_sum(rewrite, &found));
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
