/* Fixes the dynamic dims of the inputs at the sizes of the sample inputs. */
#include <string.h>

#include "graph/access.h"
#include "passes/pass.h"

/* The size that any sample gives a dim, which other inputs may share by name; or the dim itself. */
static tn_dim sampled(const tn_graph *graph, tn_dim dim) {
  for (size_t i = 0; !tn_dim_is_fixed(dim) && i < graph->about.samples.count; i++) {
    const tn_input_shape *sample = &graph->about.samples.items[i];
    const tn_type *type = tn_lookup_input(graph, sample->name)->type;
    for (int axis = 0; axis < type->rank; axis++) {
      if (tn_dim_equal(type->dims[axis], dim)) {
        return tn_dim_of(sample->dims[axis]);
      }
    }
  }
  return dim;
}

static const tn_type *specialized(const tn_value *input, tn_arena *arena) {
  const tn_about *about = &input->graph->about;
  for (size_t i = 0; input->type->kind == TN_TYPE_TENSOR && i < about->samples.count; i++) {
    const tn_input_shape *sample = &about->samples.items[i];
    if (!strcmp(sample->name, input->name)) {
      return tn_type_fixed(arena, input->type->dtype, sample->rank, sample->dims);
    }
  }
  tn_shape shape = tn_shape_of(input->type);
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = sampled(input->graph, shape.dims[axis]);
  }
  return shape.rank > 0 ? tn_type_tensor(arena, input->type->dtype, shape.rank, shape.dims)
                        : input->type;
}

static tn_error *specialize(tn_graph *graph, tn_arena *arena) {
  const tn_type **types = TN_ARENA_ARRAY(arena, const tn_type *, graph->inputs.count);
  TN_NEED(types);
  bool is_dynamic = false;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    types[i] = specialized(graph->inputs.items[i], arena);
    TN_NEED(types[i]);
    is_dynamic |= !tn_dim_is_fixed(tn_type_count(types[i])) && !types[i]->element;
  }
  TN_REQUIRE(graph->about.samples.count || !is_dynamic,
             "specialize needs sizes to fix; pass sample_inputs when compiling");
  return tn_retype_inputs(graph, types);
}

tn_error *tn_specialize(tn_rewriter *rewriter, const tn_transform *transform) {
  return TN_LOCKED(rewriter->graph, specialize(rewriter->graph, &rewriter->scratch));
}
