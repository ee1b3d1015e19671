/* Saving a graph: choosing its opset. */
#include "graph/access.h"
#include "onnx/export.h"
#include "onnx/store.h"

typedef struct saving {
  const tn_graph *graph;
  int64_t opset;
  bool may_rise;
  tn_arena arena;
} saving;

static tn_error *encode(void *user, tn_encoder *encoder) {
  saving *self = user;
  for (;;) {
    int64_t needed;
    tn_arena_reset(&self->arena);
    tn_error *error = tn_export_graph(&self->arena, self->graph, self->opset, encoder, &needed);
    if (tn_error_code(error) != TN_UNIMPLEMENTED || !self->may_rise || needed <= self->opset) {
      return error;
    }
    tn_error_release(error);
    tn_encoder_release(encoder);
    self->opset = needed;
  }
}

static tn_error *save(saving *self, const char *path, const tn_save_options *given) {
  tn_save_options options = {sizeof options};
  TN_TRY(tn_read_options(&options, sizeof options, given));
  TN_TRY(tn_check_writable(self->graph));
  int64_t source = TN_MAX(tn_source_opset(self->graph, ""), TN_OLDEST_WRITTEN_OPSET);
  self->may_rise = !options.opset;
  self->opset = options.opset ? options.opset : source;
  TN_REQUIRE(self->opset == source ||
                 (self->opset >= TN_OLDEST_WRITTEN_OPSET && self->opset <= TN_NEWEST_OPSET),
             "opset %lld is outside %d to %d", (long long)self->opset, TN_OLDEST_WRITTEN_OPSET,
             TN_NEWEST_OPSET);
  TN_REQUIRE((unsigned)options.external_data <= TN_EXTERNAL_NEVER,
             "external_data is %d, which is no tn_external_data", (int)options.external_data);
  return tn_store_model(path, options.external_data, encode, self);
}

tn_error *tn_check_writable(const tn_graph *graph) {
  if (graph->plan) {
    return tn_precondition(
        "the graph is finalized, and has given up its unpacked weights; do this before finalize()");
  }
  return graph->is_body ? tn_precondition("a subgraph is written only with the graph around it")
                        : NULL;
}

tn_error *tn_graph_save(tn_graph *graph, const char *path, const tn_save_options *options) {
  TN_TRY(tn_context(tn_graph_enter(graph, TN_ACCESS_RUN), "save"));
  saving self = {graph};
  tn_error *error = save(&self, path, options);
  tn_arena_release(&self.arena);
  tn_graph_leave(graph, TN_ACCESS_RUN);
  return tn_context(error, "save");
}
