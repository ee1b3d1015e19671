/* The occurrences of a pattern around one node.
 *
 * It reads the graph itself, not its index, so a pass may edit between searches at no cost. The
 * graph must not change from tn_matcher_start to the last tn_matcher_next of that search. */
#ifndef TN_QUERY_MATCHER_H
#define TN_QUERY_MATCHER_H

#include "graph/graph.h"
#include "tenonrt/pattern.h"

typedef struct tn_matcher tn_matcher;

/* `anchor` is the place of the pattern at which searches start. The pattern's arrays are borrowed.
 * Refuses a malformed pattern. */
tn_error *tn_matcher_new(tn_arena *arena, const tn_pattern *pattern, size_t anchor,
                         tn_matcher **out);

void tn_matcher_start(tn_matcher *matcher, tn_node *node);

/* The nodes of the next occurrence by place, valid until the next call, or NULL after the last.
 * Call it with the graph's lock held exactly once: it lets go to ask a predicate or to poll for an
 * interrupt, and refuses if the graph has changed meanwhile. */
tn_error *tn_matcher_next(tn_matcher *matcher, tn_node *const **out);

/* After a search that found nothing: what stopped the attempt that came furthest. */
void tn_matcher_explain(const tn_matcher *matcher, tn_text *text);

#endif
