/* The part of a graph that the paths of one query can use. Finding it asks every callback, so that
 * the searches in it ask none and meet no dead end. */
#ifndef TN_QUERY_CORRIDOR_H
#define TN_QUERY_CORRIDOR_H

#include "query/index.h"
#include "tenonrt/path.h"

/* Paths end at `dst`, or with a `target` at the first node that it accepts. */
typedef struct tn_path_ends {
  const tn_node *src, *dst;
  tn_node_predicate *target;
  void *user;
} tn_path_ends;

/* A node's position less that of the start. Only the nodes between the ends cost time. */
typedef uint32_t tn_place;

typedef struct tn_corridor {
  const tn_index *index;
  tn_position start;
  size_t count; /* Of places; at least 1. */
  tn_limit limit;
  uint32_t cutoff;     /* Below `count`. */
  tn_adjacency steps;  /* The edges that lie on some path, from place to place, in order. */
  uint32_t *depth;     /* The fewest edges from the start. */
  uint32_t *remaining; /* The fewest to an end, or TN_NOWHERE for a place on no path. */
} tn_corridor;

tn_error *tn_find_corridor(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                           tn_corridor *out);

/* Whether a query with these options, as a caller gave them, has callbacks. */
static inline bool tn_filters_edges(const tn_path_options *options) {
  return options && options->struct_size > offsetof(tn_path_options, edge_filter) &&
         options->edge_filter;
}

static inline bool tn_is_on_path(const tn_corridor *corridor, tn_place place) {
  return corridor->remaining[place] != TN_NOWHERE;
}

static inline tn_edge tn_step_edge(const tn_corridor *corridor, tn_place from,
                                   const tn_neighbor *step) {
  tn_node *const *nodes = corridor->index->nodes + corridor->start;
  return (tn_edge){nodes[from], nodes[step->node], step->src_port, step->dst_port};
}

/* Whether a step is parallel to the one before it, and so gives no new path of nodes. */
static inline bool tn_repeats_step(const tn_corridor *corridor, tn_place from,
                                   const tn_neighbor *step) {
  return step > corridor->steps.items + corridor->steps.first[from] && step[-1].node == step->node;
}

/* A path's budget at a place is how many more edges it may take, capped at the most that any way on
 * from there has. A search keeps a state for each budget from `least` to `most`, and thanks to the
 * cap that is a single one wherever the cutoff rules nothing out. */
typedef struct tn_budgets {
  uint32_t least, most;
  size_t first_state;
} tn_budgets;

/* By place, and one more whose `first_state` counts all states. The start has one, state 0. */
tn_error *tn_find_budgets(tn_query *query, const tn_corridor *corridor, tn_budgets **out);

#define TN_NO_STATE SIZE_MAX

/* Where a step into the place `next` leads from a budget, or TN_NO_STATE if that is too small. */
static inline size_t tn_state_after(const tn_budgets *next, uint32_t budget) {
  return budget > next->least ? next->first_state + (TN_MIN(budget - 1, next->most) - next->least)
                              : TN_NO_STATE;
}

#endif
