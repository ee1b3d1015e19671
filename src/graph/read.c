/* The public reads of a graph's inputs, outputs and values. */
#include "graph/access.h"

const char *tn_graph_name(tn_graph *graph) { return TN_LOCKED(graph, graph->about.name); }
bool tn_graph_is_finalized(tn_graph *graph) { return graph->plan != NULL; }
tn_device tn_graph_device(tn_graph *graph) {
  return tn_backend_device(TN_LOCKED(graph, graph->backend));
}

size_t tn_graph_input_count(tn_graph *graph) { return TN_LOCKED(graph, graph->inputs.count); }
size_t tn_graph_output_count(tn_graph *graph) { return TN_LOCKED(graph, graph->outputs.count); }

static tn_output input_at(const tn_graph *graph, size_t index) {
  tn_value *value = index < graph->inputs.count ? graph->inputs.items[index] : NULL;
  return (tn_output){value ? value->name : NULL, value};
}

static tn_output output_at(const tn_graph *graph, size_t index) {
  return index < graph->outputs.count ? graph->outputs.items[index] : (tn_output){0};
}

static tn_error *spec_of(tn_output port, size_t index, tn_spec **out) {
  TN_REQUIRE(port.value, "the index %zu is out of range", index);
  return tn_spec_of_value(port.name, port.value, out);
}

const char *tn_graph_input_name(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, input_at(graph, index).name);
}
tn_value *tn_graph_input(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, input_at(graph, index).value);
}

tn_error *tn_graph_input_spec(tn_graph *graph, size_t index, tn_spec **out) {
  return TN_LOCKED(graph, spec_of(input_at(graph, index), index, out));
}

const char *tn_graph_output_name(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, output_at(graph, index).name);
}
tn_value *tn_graph_output(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, output_at(graph, index).value);
}

tn_error *tn_graph_output_spec(tn_graph *graph, size_t index, tn_spec **out) {
  return TN_LOCKED(graph, spec_of(output_at(graph, index), index, out));
}

const char *tn_value_name(const tn_value *value) { return TN_LOCKED(value->graph, value->name); }
tn_value_kind tn_value_get_kind(const tn_value *value) { return value->kind; }

tn_error *tn_value_spec(const tn_value *value, tn_spec **out) {
  return TN_LOCKED(value->graph, tn_spec_of_value(value->name, value, out));
}

static tn_property property_at(const tn_graph *graph, size_t index) {
  return index < graph->about.metadata.count ? graph->about.metadata.items[index]
                                             : (tn_property){{""}, {""}};
}

size_t tn_graph_metadata_count(tn_graph *graph) {
  return TN_LOCKED(graph, graph->about.metadata.count);
}
tn_string tn_graph_metadata_key(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, property_at(graph, index).key);
}
tn_string tn_graph_metadata_value(tn_graph *graph, size_t index) {
  return TN_LOCKED(graph, property_at(graph, index).value);
}
