#include "runtime/lower/lower.h"

#include "graph/copy.h"
#include "runtime/fold.h"
#include "runtime/lower/convolution.h"
#include "runtime/plan.h"

/* What the optimizer leaves, to keep a model small, is still worth computing only once. */
static tn_error *fold(tn_rewrite *rewrite) {
  return tn_fold_node(rewrite, rewrite->root, (size_t)1 << 31, NULL);
}

static tn_error *fold_constants(tn_rewriter *rewriter) {
  static const tn_rule rule = {"fold", NULL, fold};
  return tn_apply_rules(rewriter, TN_LIST(const tn_rule *, &rule));
}

/* In order. */
static tn_lowering *const steps[] = {
    fold_constants,

    /* Convolutional networks. */
    tn_lower_convolutions,

    /* Attention. */

    /* Matrix products. */

    /* Elementwise chains. */
};

static tn_error *copy_needed(const tn_graph *source, tn_tensor *const *known, tn_graph *target,
                             tn_arena *scratch) {
  tn_copy copy;
  TN_TRY(tn_copy_begin(&copy, scratch, source, target));
  target->is_body = source->is_body;
  for (size_t i = 0; i < source->inputs.count; i++) {
    const tn_value *input = source->inputs.items[i];
    TN_TRY(tn_copy_as_input(&copy, input, input->name, NULL));
    TN_TRY(known && known[i] ? tn_add_constant(target, NULL, known[i], &copy.values[input->index])
                             : NULL);
  }
  tn_node_list nodes;
  TN_TRY(tn_needed_nodes(source, NULL, 0, scratch, &nodes));
  for (size_t i = 0; i < nodes.count; i++) {
    TN_TRY(tn_copy_node(&copy, nodes.items[i], NULL, NULL));
  }
  for (size_t i = 0; i < source->outputs.count; i++) {
    tn_value *value;
    TN_TRY(tn_copy_value(&copy, source->outputs.items[i].value, &value));
    TN_TRY(tn_add_output(target, source->outputs.items[i].name, value));
  }
  return NULL;
}

tn_error *tn_lower(const tn_graph *source, tn_tensor *const *known, tn_target target,
                   tn_graph **out) {
  tn_graph *lowered;
  TN_TRY(tn_graph_new(source->about.name, &lowered));
  tn_rewriter rewriter = {lowered, &target};
  tn_error *error = copy_needed(source, known, lowered, &rewriter.scratch);
  for (size_t i = 0; !error && i < TN_COUNT_OF(steps); i++) {
    tn_arena_reset(&rewriter.scratch);
    error = steps[i](&rewriter);
  }
  tn_rewriter_release(&rewriter);
  if (error) {
    tn_graph_release(lowered);
    return error;
  }
  *out = lowered;
  return NULL;
}
