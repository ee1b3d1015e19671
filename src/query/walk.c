/* Breadth-first walks. */
#include "query/results.h"

typedef struct walker {
  const tn_index *index;
  tn_walk_options options;
  tn_visitor *visitor;
  void *user;
  size_t first_listed; /* 1 to leave the start out. */
  bool *seen;
  tn_position *queue; /* Nothing leaves it, so it ends as the result. */
  size_t count;
} walker;

static TN_ALWAYS_INLINE tn_error *follow_edges(walker *walk, tn_position at, bool forward) {
  const tn_index *index = walk->index;
  const tn_walk_options *options = &walk->options;
  TN_FOR_NEIGHBORS (next, forward ? index->out : index->in, at) {
    if (walk->seen[next->node] ||
        (options->skip_shape_lane && (index->flags[next->node] & TN_NODE_SHAPE_LANE))) {
      continue;
    }
    if (options->edge_filter) {
      bool accepted = false;
      tn_edge edge = forward ? tn_out_edge(index, at, next) : tn_in_edge(index, at, next);
      TN_TRY(options->edge_filter(options->edge_filter_user, edge, &accepted));
      if (!accepted) {
        continue;
      }
    }
    walk->seen[next->node] = true;
    walk->queue[walk->count++] = next->node;
  }
  return NULL;
}

static tn_error *go_past(walker *walk, tn_position at) {
  const tn_walk_options *options = &walk->options;
  if (options->stop_at && at != walk->queue[0]) {
    bool stops = false;
    TN_TRY(options->stop_at(options->stop_at_user, walk->index->nodes[at], &stops));
    if (stops) {
      return NULL;
    }
  }
  if (options->direction != TN_WALK_BACKWARD) {
    TN_TRY(follow_edges(walk, at, true));
  }
  return options->direction != TN_WALK_FORWARD ? follow_edges(walk, at, false) : NULL;
}

static tn_error *drain_queue(walker *walk) {
  size_t max_depth = tn_limit_or(walk->options.max_depth, SIZE_MAX);
  size_t max_nodes = tn_limit_or(walk->options.max_nodes, SIZE_MAX);
  size_t depth = 0, depth_end = 1;
  for (size_t i = 0; i < walk->count; i++) {
    TN_REQUIRE(i + 1 - walk->first_listed <= max_nodes,
               "the walk reaches more than max_nodes=%zu nodes; raise that, or bound the walk with "
               "max_depth or stop_at",
               max_nodes);
    if (i == depth_end) {
      depth++;
      depth_end = walk->count;
    }
    tn_visit_action action = TN_VISIT_CONTINUE;
    if (walk->visitor) {
      TN_TRY(walk->visitor(walk->user, walk->index->nodes[walk->queue[i]], &action));
      TN_REQUIRE((unsigned)action <= TN_VISIT_STOP, "%d is no visit action", (int)action);
    }
    if (action == TN_VISIT_STOP) {
      break;
    }
    if (action == TN_VISIT_CONTINUE && depth < max_depth) {
      TN_TRY(go_past(walk, walk->queue[i]));
    }
  }
  return NULL;
}

static tn_error *walk_from(tn_query *query, walker *walk, const tn_node *start, tn_node_list *out) {
  TN_REQUIRE((unsigned)walk->options.direction <= TN_WALK_BOTH, "%d is no direction",
             (int)walk->options.direction);
  tn_position at = 0;
  TN_TRY(tn_locate(query, start, &at));
  walk->index = query->index;
  walk->seen = TN_ARENA_ARRAY(&query->arena, bool, query->index->count);
  walk->queue = TN_ARENA_ARRAY(&query->arena, tn_position, query->index->count);
  TN_NEED(walk->seen && walk->queue);
  walk->seen[at] = true;
  walk->queue[walk->count++] = at;
  TN_TRY(drain_queue(walk));
  size_t skipped = walk->first_listed;
  return out ? tn_list_positions(query, walk->queue + skipped, walk->count - skipped, out) : NULL;
}

static tn_error *run(tn_graph *graph, const char *call, walker *walk, const tn_node *start,
                     tn_node_list *out) {
  bool has_callbacks = walk->visitor || walk->options.stop_at || walk->options.edge_filter;
  return TN_QUERY(graph, call, has_callbacks, walk_from(&query, walk, start, out));
}

tn_error *tn_graph_walk(tn_graph *graph, const tn_node *start, const tn_walk_options *options,
                        tn_node_list *out) {
  walker walk = {0};
  TN_TRY(tn_read_options(&walk.options, sizeof walk.options, options));
  return run(graph, "walk", &walk, start, out);
}

static tn_error *relatives(tn_graph *graph, const char *call, tn_walk_direction direction,
                           const tn_node *node, const tn_walk_options *options, tn_node_list *out) {
  walker walk = {.first_listed = 1};
  TN_TRY(tn_read_options(&walk.options, sizeof walk.options, options));
  walk.options.direction = direction;
  return run(graph, call, &walk, node, out);
}

tn_error *tn_graph_ancestors(tn_graph *graph, const tn_node *node, const tn_walk_options *options,
                             tn_node_list *out) {
  return relatives(graph, "ancestors", TN_WALK_BACKWARD, node, options, out);
}

tn_error *tn_graph_descendants(tn_graph *graph, const tn_node *node, const tn_walk_options *options,
                               tn_node_list *out) {
  return relatives(graph, "descendants", TN_WALK_FORWARD, node, options, out);
}

tn_error *tn_graph_visit(tn_graph *graph, const tn_node *start, tn_visitor *visitor, void *user,
                         const tn_walk_options *options) {
  TN_REQUIRE(visitor, "visit: the visitor is NULL");
  walker walk = {.visitor = visitor, .user = user};
  TN_TRY(tn_read_options(&walk.options, sizeof walk.options, options));
  return run(graph, "visit", &walk, start, NULL);
}
