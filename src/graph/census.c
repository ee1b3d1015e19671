/* Counting a graph's operators and weights. */
#include <stdlib.h>
#include <string.h>

#include "graph/access.h"

typedef struct tally {
  const char *name;
  size_t occurrences;
} tally;

struct tn_census {
  tn_arena arena;
  tn_table by_name;
  TN_VECTOR(tally *) rows;
  uint64_t parameters, bytes;
};

static tn_error *count_operator(tn_census *census, const tn_node *node) {
  tn_label name = tn_show_operator(node);
  tn_entry *entry = tn_table_enter_name(&census->by_name, &census->arena, name.text);
  TN_NEED(entry);
  if (!entry->value) {
    entry->value = tn_arena_copy(&census->arena, &(tally){entry->key}, sizeof(tally));
    TN_NEED(entry->value);
    TN_TRY(TN_PUSH(&census->arena, &census->rows, entry->value));
  }
  ((tally *)entry->value)->occurrences++;
  return NULL;
}

static tn_error *count_graph(tn_census *census, const tn_graph *graph) {
  for (size_t i = 0; i < graph->constants.count; i++) {
    const tn_value *value = graph->constants.items[i];
    size_t count = value->removed ? 0 : (size_t)tn_type_count(value->type).constant;
    census->parameters += count;
    census->bytes += tn_divide_up(count * tn_dtype_bits(value->type->dtype), 8);
  }
  for (size_t i = 0; i < graph->nodes.count; i++) {
    const tn_node *node = graph->nodes.items[i];
    if (node->removed || node->code == TN_OP_INPUT) {
      continue;
    }
    TN_TRY(count_operator(census, node));
    for (size_t j = 0; j < node->attribute_count; j++) {
      if (node->attributes[j].type == TN_ATTRIBUTE_GRAPH) {
        TN_TRY(count_graph(census, node->attributes[j].graph));
      }
    }
  }
  return NULL;
}

static int by_frequency(const void *left, const void *right) {
  const tally *a = *(tally *const *)left, *b = *(tally *const *)right;
  int order = (a->occurrences < b->occurrences) - (a->occurrences > b->occurrences);
  return order ? order : strcmp(a->name, b->name);
}

tn_error *tn_graph_census(tn_graph *graph, tn_census **out) {
  tn_census *census = TN_NEW(tn_census);
  TN_NEED(census);
  tn_error *error = TN_LOCKED(graph, count_graph(census, graph));
  if (error) {
    tn_census_release(census);
    return error;
  }
  if (census->rows.count) {
    qsort(census->rows.items, census->rows.count, sizeof(tally *), by_frequency);
  }
  *out = census;
  return NULL;
}

void tn_census_release(tn_census *census) {
  if (census) {
    tn_arena_release(&census->arena);
    tn_free(census);
  }
}

size_t tn_census_row_count(const tn_census *census) { return census->rows.count; }
uint64_t tn_census_parameters(const tn_census *census) { return census->parameters; }
uint64_t tn_census_bytes(const tn_census *census) { return census->bytes; }

const char *tn_census_operator(const tn_census *census, size_t row) {
  return row < census->rows.count ? census->rows.items[row]->name : NULL;
}

size_t tn_census_occurrences(const tn_census *census, size_t row) {
  return row < census->rows.count ? census->rows.items[row]->occurrences : 0;
}
