/* What lies before, after and between nodes. */
#include "query/cones.h"

#include "query/corridor.h"
#include "tenonrt/structure.h"

static void mark_neighbors(tn_adjacency adjacency, tn_position at, bool *marked) {
  if (marked[at]) {
    TN_FOR_NEIGHBORS (neighbor, adjacency, at) {
      marked[neighbor->node] = true;
    }
  }
}

void tn_mark_producer_cone(const tn_index *index, bool *marked) {
  for (tn_position at = (tn_position)index->count; at-- > 0;) {
    mark_neighbors(index->in, at, marked);
  }
}

void tn_mark_consumer_cone(const tn_index *index, bool *marked) {
  for (tn_position at = 0; at < index->count; at++) {
    mark_neighbors(index->out, at, marked);
  }
}

typedef void spreader(const tn_index *index, bool *marked);

static tn_error *find_cone(tn_query *query, tn_node_list nodes, spreader *spread, bool **out) {
  TN_TRY(tn_locate_all(query, nodes, out));
  spread(query->index, *out);
  return NULL;
}

static tn_error *list_cone(tn_query *query, tn_node_list nodes, spreader *spread,
                           tn_node_list *out) {
  bool *cone;
  TN_TRY(find_cone(query, nodes, spread, &cone));
  return tn_list_marked(query, cone, out);
}

tn_error *tn_graph_producer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out) {
  return TN_QUERY(graph, "producer_cone", false,
                  list_cone(&query, nodes, tn_mark_producer_cone, out));
}

tn_error *tn_graph_consumer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out) {
  return TN_QUERY(graph, "consumer_cone", false,
                  list_cone(&query, nodes, tn_mark_consumer_cone, out));
}

static tn_error *check_convexity(tn_query *query, tn_node_list nodes, bool *out) {
  bool *inside, *before, *after;
  TN_TRY(tn_locate_all(query, nodes, &inside));
  TN_TRY(find_cone(query, nodes, tn_mark_producer_cone, &before));
  TN_TRY(find_cone(query, nodes, tn_mark_consumer_cone, &after));
  *out = true;
  for (size_t at = 0; at < query->index->count; at++) {
    *out &= inside[at] || !before[at] || !after[at];
  }
  return NULL;
}

tn_error *tn_graph_is_convex(tn_graph *graph, tn_node_list nodes, bool *out) {
  return TN_QUERY(graph, "is_convex", false, check_convexity(&query, nodes, out));
}

static tn_error *list_lowest_common(tn_query *query, const tn_node *a, const tn_node *b,
                                    tn_node_list *out) {
  tn_node *pair[] = {(tn_node *)a, (tn_node *)b};
  bool *common, *before_b;
  TN_TRY(find_cone(query, (tn_node_list){pair, 1}, tn_mark_producer_cone, &common));
  TN_TRY(find_cone(query, (tn_node_list){pair + 1, 1}, tn_mark_producer_cone, &before_b));
  for (tn_position at = 0; at < query->index->count; at++) {
    common[at] &= before_b[at];
    if (common[at]) {
      TN_FOR_NEIGHBORS (source, query->index->in, at) {
        common[source->node] = false;
      }
    }
  }
  return tn_list_marked(query, common, out);
}

tn_error *tn_graph_lowest_common_ancestors(tn_graph *graph, const tn_node *a, const tn_node *b,
                                           tn_node_list *out) {
  return TN_QUERY(graph, "lowest_common_ancestors", false, list_lowest_common(&query, a, b, out));
}

tn_error *tn_list_between(tn_query *query, const tn_node *src, const tn_node *dst,
                          tn_node_list *out) {
  tn_corridor corridor;
  TN_TRY(tn_find_corridor(query, (tn_path_ends){src, dst}, NULL, &corridor));
  tn_position *found = TN_ARENA_ARRAY(&query->arena, tn_position, corridor.count);
  TN_NEED(found);
  size_t count = 0;
  for (tn_place place = 0; place < corridor.count; place++) {
    if (tn_is_on_path(&corridor, place)) {
      found[count++] = corridor.start + place;
    }
  }
  return tn_list_positions(query, found, count, out);
}

tn_error *tn_graph_between(tn_graph *graph, const tn_node *src, const tn_node *dst,
                           tn_node_list *out) {
  return TN_QUERY(graph, "between", false, tn_list_between(&query, src, dst, out));
}
