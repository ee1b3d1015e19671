/* Attention: softmax(Q * K' * scale + mask) * V. The root is the Softmax. What surrounds the
 * operator is absorbed afterwards, in attention_operands.c. */
#include "passes/fusion/attention.h"

#include <float.h>
#include <math.h>

#include "passes/fusion/algebra.h"
#include "passes/fusion/fusion.h"
#include "passes/fusion/view.h"

enum { MOST_MASKS = 3 };

/* An Add or a Where on the way from the product to the Softmax. */
typedef struct masking {
  tn_node *node;
  size_t port;   /* Of the scores. */
  double factor; /* By which its result is scaled later. */
} masking;

typedef struct scoring {
  tn_node *product;
  double scale, softcap;
  masking masks[MOST_MASKS]; /* The last one applied comes first. */
  int mask_count;
} scoring;

tn_error *tn_check_scale(double scale, tn_dtype dtype) {
  TN_REQUIRE(scale > 0 && tn_fits_attribute(scale, dtype),
             "Attention cannot hold the factor %.17g, which is not a positive float32", scale);
  return NULL;
}

tn_value *tn_find_nan_guard(const tn_value *value) {
  const tn_use *first = value->uses, *second = first ? first->next : NULL;
  if (!second || second->next || value->returned) {
    return NULL;
  }
  tn_node *test = first->node->code == TN_OP_IS_NAN ? first->node : second->node;
  tn_node *choice = test->code == TN_OP_IS_NAN ? tn_sole_reader(test->outputs) : NULL;
  double filler;
  return choice && choice->code == TN_OP_WHERE && tn_node_read(choice, 2) == value &&
                 tn_is_number_beside(tn_node_read(choice, 1), value, &filler) && filler == 0
             ? choice->outputs
             : NULL;
}

tn_error *tn_build_nan_guard(tn_rewrite *rewrite, tn_value *value, tn_value **out) {
  tn_value *is_nan, *zero;
  TN_TRY(tn_build(rewrite, TN_OP_IS_NAN, TN_VALUES(value), NULL, 0, &is_nan));
  TN_TRY(tn_build_number(rewrite, value->type->dtype, 0, &zero));
  return tn_build(rewrite, TN_OP_WHERE, TN_VALUES(is_nan, zero, value), NULL, 0, out);
}

/* Searches upstream for the product. The bound on the masks bounds the recursion. */
static bool find_product(tn_value *scores, scoring *found) {
  tn_node *node = tn_before_scaling(scores, &found->scale)->producer;
  if (node && node->code == TN_OP_TANH) {
    found->softcap = found->scale;
    node = found->softcap > 0 ? tn_before_scaling(tn_node_read(node, 0), &found->scale)->producer
                              : NULL;
  } else if (node && (node->code == TN_OP_ADD || node->code == TN_OP_WHERE) &&
             found->mask_count < MOST_MASKS) {
    for (size_t port = node->input_count - 2; port < node->input_count; port++) {
      scoring further = *found;
      further.masks[further.mask_count++] = (masking){node, port, found->scale};
      if (find_product(tn_node_read(node, port), &further)) {
        *found = further;
        return true;
      }
    }
  }
  found->product = node;
  return node && node->code == TN_OP_MATMUL;
}

/* Putting a number in a score's place is adding it, if it is so low that the score is lost in the
 * rounding. A less low one serves alone, where all that counts is that it loses to every score. */
static tn_error *build_filler(tn_rewrite *rewrite, const scoring *found, masking step,
                              tn_value **out) {
  const tn_value *scores = tn_node_read(step.node, step.port);
  tn_dtype dtype = scores->type->dtype;
  double filler;
  TN_REQUIRE(tn_is_scalar(tn_node_read(step.node, 3 - step.port), &filler) &&
                 tn_node_read(step.node, 3 - step.port)->type->rank <= scores->type->rank,
             "'%s' does not replace scores with one constant", step.node->name);
  filler *= step.factor;
  bool is_alone = found->mask_count == 1 && dtype == TN_FLOAT32;
  TN_REQUIRE(filler <= (is_alone ? -1e9 : -1e30), "'%s' puts in %g, which does not hide a score",
             step.node->name, filler);
  return tn_build_number(rewrite, dtype, filler <= -1e30 ? filler : -FLT_MAX, out);
}

/* Does to the mask, which may be NULL, what the step does to the scores. */
static tn_error *add_masking(tn_rewrite *rewrite, const scoring *found, masking step,
                             tn_value **mask) {
  tn_dtype dtype = step.node->outputs->type->dtype;
  if (step.node->code == TN_OP_WHERE) {
    tn_value *inputs[3] = {tn_node_read(step.node, 0), *mask, *mask};
    TN_TRY(*mask ? NULL : tn_build_number(rewrite, dtype, 0, &inputs[step.port]));
    TN_TRY(build_filler(rewrite, found, step, &inputs[3 - step.port]));
    return tn_build(rewrite, TN_OP_WHERE, inputs, 3, NULL, 0, mask);
  }
  tn_value *addend = tn_node_read(step.node, 1 - step.port), *factor;
  if (step.factor != 1) {
    TN_TRY(tn_build_number(rewrite, dtype, step.factor, &factor));
    TN_TRY(tn_build(rewrite, TN_OP_MUL, TN_VALUES(addend, factor), NULL, 0, &addend));
  }
  TN_TRY(*mask ? tn_build(rewrite, TN_OP_ADD, TN_VALUES(*mask, addend), NULL, 0, &addend) : NULL);
  *mask = addend;
  return NULL;
}

/* ONNX Runtime takes the lowest float32 in a mask for minus infinity, and gives zeros for a wholly
 * masked row, where a Softmax gives the mean. The next number up hides scores just as well. It is
 * put in only where it reaches all of the mask, since equal penalties must stay equal. */
static tn_error *avoid_lowest_penalty(tn_rewrite *rewrite, tn_value **mask) {
  const tn_node *maker = (*mask)->producer;
  if (!maker || (maker->code != TN_OP_WHERE && maker->code != TN_OP_MUL) ||
      (*mask)->type->dtype != TN_FLOAT32) {
    return NULL;
  }
  tn_value *inputs[3];
  size_t count = maker->input_count;
  for (size_t port = 0; port < count; port++) {
    inputs[port] = tn_node_read(maker, port);
  }
  for (size_t port = count - 2; port < count; port++) {
    const tn_value *other = inputs[port == count - 1 ? port - 1 : port + 1];
    double penalty, kept;
    if (inputs[port]->type->rank == 0 && tn_is_scalar(inputs[port], &penalty) &&
        penalty == -FLT_MAX &&
        (maker->code == TN_OP_MUL || (tn_is_scalar(other, &kept) && kept == 0))) {
      TN_TRY(tn_build_number(rewrite, TN_FLOAT32, nextafterf(-FLT_MAX, 0), &inputs[port]));
      return tn_build(rewrite, maker->code, inputs, count, NULL, 0, mask);
    }
  }
  return NULL;
}

/* The operator pads a mask that is short of keys, so one that may broadcast there is expanded. */
static tn_error *build_mask(tn_rewrite *rewrite, const scoring *found, tn_value *values,
                            tn_value **mask) {
  const tn_type *scores = found->product->outputs->type;
  for (int i = found->mask_count - 1; i >= 0; i--) {
    TN_TRY(add_masking(rewrite, found, found->masks[i], mask));
  }
  TN_TRY(avoid_lowest_penalty(rewrite, mask));
  TN_REQUIRE(tn_may_broadcast_to((*mask)->type, scores),
             "the mask, %s, is larger than the scores, %s", tn_show_type((*mask)->type).text,
             tn_show_type(scores).text);
  TN_TRY(tn_expand_axis(rewrite, mask, -1, values, scores->rank - 2));
  if ((*mask)->type->rank == 1) {
    return tn_build_with_list(rewrite, TN_OP_UNSQUEEZE, *mask, TN_INTS(0), mask);
  }
  return scores->rank == 3 && (*mask)->type->rank == 3
             ? tn_build_with_list(rewrite, TN_OP_UNSQUEEZE, *mask, TN_INTS(1), mask)
             : NULL;
}

/* Finds the product with the values, past a guard, and a cast back to `dtype`. */
static tn_error *find_weighing(const tn_node *softmax, tn_dtype dtype, bool *is_guarded,
                               tn_node **out) {
  tn_value *weights = softmax->outputs;
  *is_guarded = tn_find_nan_guard(weights);
  weights = *is_guarded ? tn_find_nan_guard(weights) : weights;
  TN_TRY(tn_follow(weights, out));
  if ((*out)->code == TN_OP_CAST) {
    weights = (*out)->outputs;
    TN_TRY(tn_follow(weights, out));
  }
  TN_REQUIRE((*out)->code == TN_OP_MATMUL && tn_node_read(*out, 0) == weights &&
                 weights->type->dtype == dtype,
             "'%s' does not weigh values of the queries' dtype by the result", (*out)->name);
  return NULL;
}

static bool asks_for(const tn_node *reshape, const tn_dim *dims, int rank) {
  const tn_type *target = tn_node_read(reshape, 1)->type;
  bool same = target->contents && tn_dim_is(tn_type_count(target), rank);
  for (int axis = 0; same && axis < rank; axis++) {
    same = tn_dim_equal(target->contents[axis], dims[axis]);
  }
  return same;
}

/* PyTorch's dynamo exporter transposes keys as one batch of matrices. Inference loses their dims on
 * that way, since it would go otherwise if there were no keys. NULL for any other way. */
static tn_value *before_batched_transpose(const tn_value *turned) {
  const tn_node *back = tn_made_by(turned, TN_OP_RESHAPE);
  const tn_node *swap = back ? tn_made_by(tn_node_read(back, 0), TN_OP_TRANSPOSE) : NULL;
  const tn_node *merge = swap ? tn_made_by(tn_node_read(swap, 0), TN_OP_RESHAPE) : NULL;
  tn_value *keys = merge ? tn_node_read(merge, 0) : NULL;
  if (!keys || keys->type->rank != 4) {
    return NULL;
  }
  const tn_dim *dims = keys->type->dims;
  tn_ints order = tn_ints_setting(swap, "perm");
  return order.count == 3 && order.items[0] == 0 && order.items[1] == 2 &&
                 asks_for(merge, TN_LIST(tn_dim, tn_dim_of(-1), dims[2], dims[3])) &&
                 asks_for(back, TN_LIST(tn_dim, dims[0], dims[1], dims[3], dims[2]))
             ? keys
             : NULL;
}

static tn_error *build_keys(tn_rewrite *rewrite, tn_value *turned, tn_value **out) {
  int rank = turned->type->rank;
  TN_REQUIRE(rank >= 2, "the keys are not known to be matrices");
  *out = before_batched_transpose(turned);
  return *out ? NULL : tn_build_swap(rewrite, turned, rank - 2, rank - 1, out);
}

/* MatMul broadcasts batches and heads; Attention only shares heads among several queries'. */
static tn_error *check_operands(const tn_type *q, const tn_type *k, const tn_type *v) {
  int rank = q->rank;
  TN_REQUIRE((rank == 3 || rank == 4) && k->rank == rank && v->rank == rank,
             "the queries, keys and values are not all of rank 3 or all of rank 4");
  TN_REQUIRE(tn_dim_equal(q->dims[0], k->dims[0]) && tn_dim_equal(q->dims[0], v->dims[0]),
             "the queries, keys and values are not known to have one batch: %s, %s and %s",
             tn_show_type(q).text, tn_show_type(k).text, tn_show_type(v).text);
  TN_REQUIRE(rank == 3 || (tn_dim_equal(k->dims[1], v->dims[1]) &&
                           (tn_dim_equal(q->dims[1], k->dims[1]) || tn_dim_is(k->dims[1], 1))),
             "the queries, keys and values are not known to have as many heads: %s, %s and %s",
             tn_show_type(q).text, tn_show_type(k).text, tn_show_type(v).text);
  return NULL;
}

static tn_error *match_scores(const tn_node *softmax, scoring *found) {
  tn_value *scores = tn_node_read(softmax, 0);
  int64_t axis = tn_int_setting(softmax, "axis");
  TN_REQUIRE(axis == -1 || axis == scores->type->rank - 1,
             "it normalizes along axis %lld, not along the keys", (long long)axis);
  if (tn_made_by(scores, TN_OP_CAST) && scores->type->dtype == TN_FLOAT32) {
    scores = tn_node_read(scores->producer, 0);
  }
  *found = (scoring){.scale = 1};
  TN_REQUIRE(find_product(scores, found),
             "its input is not a MatMul that is only scaled, capped and masked");
  return NULL;
}

static tn_error *fuse(tn_rewrite *rewrite) {
  scoring found;
  tn_node *weighing;
  bool is_guarded;
  TN_TRY(match_scores(rewrite->root, &found));
  tn_dtype dtype = found.product->outputs->type->dtype;
  TN_TRY(find_weighing(rewrite->root, dtype, &is_guarded, &weighing));
  tn_value *q = tn_before_scaling(tn_node_read(found.product, 0), &found.scale);
  tn_value *k = tn_before_scaling(tn_node_read(found.product, 1), &found.scale);
  tn_value *v = tn_node_read(weighing, 1), *mask = NULL, *fused;
  int rank = q->type->rank;
  TN_TRY(build_keys(rewrite, k, &k));
  TN_TRY(check_operands(q->type, k->type, v->type));
  TN_TRY(found.mask_count ? build_mask(rewrite, &found, v, &mask) : NULL);
  TN_TRY(tn_check_scale(found.scale, dtype));
  TN_TRY(found.softcap > 0 ? tn_check_scale(found.softcap, dtype) : NULL);
  tn_attribute attributes[4] = {{"scale", TN_ATTRIBUTE_FLOAT, .real = (float)found.scale}};
  size_t count = 1;
  if (found.softcap > 0) {
    attributes[count++] =
        (tn_attribute){"softcap", TN_ATTRIBUTE_FLOAT, .real = (float)found.softcap};
  }
  if (rank == 3) {
    attributes[count++] = (tn_attribute){"q_num_heads", TN_ATTRIBUTE_INT, .integer = 1};
    attributes[count++] = (tn_attribute){"kv_num_heads", TN_ATTRIBUTE_INT, .integer = 1};
  }
  TN_TRY(tn_build(rewrite, TN_OP_ATTENTION, TN_VALUES(q, k, v, mask), attributes, count, &fused));
  TN_TRY(is_guarded ? tn_build_nan_guard(rewrite, fused, &fused) : NULL);
  TN_TRY(tn_absorb(rewrite, found.product));
  TN_TRY(tn_absorb(rewrite, rewrite->root));
  return tn_replace(rewrite, weighing->outputs, fused);
}

const tn_rule tn_attention_fusion = {"attention", TN_ROOTS(TN_OP_SOFTMAX), fuse};
