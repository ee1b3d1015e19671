#include "query/ties.h"

#include "graph/access.h"

static tn_error *tie_readers(tn_query *query, const tn_value *value, tn_ties *ties) {
  const tn_position *positions = query->index->positions;
  for (const tn_use *use = value->uses; use && use->next; use = use->next) {
    tn_tie tie = {positions[use->node->index], positions[use->next->node->index]};
    TN_TRY(TN_PUSH(&query->arena, ties, tie));
  }
  return NULL;
}

static tn_error *find_ties(tn_query *query, tn_ties *ties) {
  TN_TRY(tn_check_unedited(query));
  for (size_t i = 0; i < query->graph->constants.count; i++) {
    const tn_value *value = query->graph->constants.items[i];
    if (value->kind == TN_VALUE_STATE) {
      TN_TRY(tie_readers(query, value, ties));
    }
  }
  const tn_position *positions = query->index->positions;
  for (size_t i = 0; i < query->graph->outputs.count; i++) {
    const tn_output *output = &query->graph->outputs.items[i];
    const tn_use *read = tn_state_read_of(output);
    if (read && read->node != output->value->producer) {
      tn_tie tie = {positions[read->node->index], positions[output->value->producer->index]};
      TN_TRY(TN_PUSH(&query->arena, ties, tie));
    }
  }
  return NULL;
}

tn_error *tn_find_ties(tn_query *query, tn_ties *out) {
  *out = (tn_ties){0};
  return TN_LOCKED(query->graph, find_ties(query, out));
}
