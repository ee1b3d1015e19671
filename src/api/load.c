/* From a model to a graph that is ready to serve. */
#include "base/error.h"
#include "tenonrt/model.h"
#include "tenonrt/optimize.h"

static tn_error *finish(tn_graph *graph, const tn_finalize_options *options) {
  TN_TRY(tn_graph_optimize(graph, NULL, NULL));
  return tn_graph_finalize(graph, options);
}

tn_error *tn_model_load(tn_model *model, const tn_compile_options *compile,
                        const tn_finalize_options *finalize, tn_graph **out) {
  tn_graph *graph;
  TN_TRY(tn_model_compile(model, compile, &graph));
  tn_error *error = finish(graph, finalize);
  if (error) {
    tn_graph_release(graph);
    return error;
  }
  *out = graph;
  return NULL;
}
