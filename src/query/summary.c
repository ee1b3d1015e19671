/* A graph in a few lines. */
#include <inttypes.h>

#include "graph/access.h"

static void describe(tn_text *text, const tn_graph *graph, const tn_census *census) {
  tn_text_append(text, "%s%s\ninputs:\n", graph->about.name, graph->plan ? " (finalized)" : "");
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tn_value *input = graph->inputs.items[i];
    tn_text_append(text, "  %s: %s\n", input->name, tn_show_type(input->type).text);
  }
  tn_text_append(text, "outputs:\n");
  for (size_t i = 0; i < graph->outputs.count; i++) {
    tn_output output = graph->outputs.items[i];
    tn_text_append(text, "  %s: %s\n", output.name, tn_show_type(output.value->type).text);
  }
  tn_text_append(text, "operators:\n");
  for (size_t row = 0; row < tn_census_row_count(census); row++) {
    tn_text_append(text, "  %s: %zu\n", tn_census_operator(census, row),
                   tn_census_occurrences(census, row));
  }
  tn_text_append(text, "parameters: %" PRIu64 " in %" PRIu64 " bytes", tn_census_parameters(census),
                 tn_census_bytes(census));
}

static tn_error *summarize(tn_graph *graph, char **out) {
  tn_census *census;
  TN_TRY(tn_graph_census(graph, &census));
  tn_text text = {0};
  describe(&text, graph, census);
  tn_census_release(census);
  if (text.failed) {
    tn_text_release(&text);
    return tn_out_of_memory();
  }
  *out = text.data;
  return NULL;
}

tn_error *tn_graph_summary(tn_graph *graph, char **out) {
  return TN_LOCKED(graph, summarize(graph, out));
}
