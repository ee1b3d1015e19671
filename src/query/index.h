/* What queries work on: the graph's shape as flat arrays. */
#ifndef TN_QUERY_INDEX_H
#define TN_QUERY_INDEX_H

#include "graph/graph.h"

/* A node's place in nodes(), which is a topological order: every edge goes to a higher position. */
typedef uint32_t tn_position;
#define TN_NOWHERE UINT32_MAX

/* An edge, as seen from one of its ends. */
typedef struct tn_neighbor {
  tn_position node;
  uint32_t src_port, dst_port;
} tn_neighbor;

/* The neighbors of the node at `p` are `items[first[p]]` up to `items[first[p + 1]]`. */
typedef struct tn_adjacency {
  const uint32_t *first;
  const tn_neighbor *items;
} tn_adjacency;

enum {
  TN_NODE_RETURNS = 1 << 0, /* It produces an output of the graph. */
  TN_NODE_SHAPE_LANE =
      1 << 1, /* It reads only shapes, or has in-edges and all are from the lane. */
};

/* An immutable snapshot, which the graph keeps until its next edit. */
typedef struct tn_index {
  tn_references references;
  uint64_t version;
  tn_arena arena;
  size_t count, input_count; /* The inputs come first. */
  tn_node *const *nodes;
  const uint8_t *flags;
  tn_adjacency in;              /* By port. */
  tn_adjacency out;             /* By reader, then by its port. */
  const tn_position *positions; /* By a node's `index`, below `node_slots`. */
  size_t node_slots;
} tn_index;

/* One public query. Whatever it reads of the graph beyond the index (types, names, tensors) it
 * reads under the graph's lock, and never across a callback. */
typedef struct tn_query {
  tn_graph *graph;
  const char *call;
  const tn_index *index;
  tn_arena arena; /* Released at the end. */
  bool has_callbacks;
} tn_query;

tn_error *tn_query_begin(tn_query *query, tn_graph *graph, const char *call, bool has_callbacks);

/* Returns the error under the name of the call. */
tn_error *tn_query_end(tn_query *query, tn_error *error);

/* The whole of a query, around the expression that answers it, which sees `tn_query query`. With
 * callbacks, the graph is busy meanwhile. */
#define TN_QUERY(graph, call, has_callbacks, ...)                               \
  __extension__({                                                               \
    tn_query query;                                                             \
    tn_error *tn_unready_ = tn_query_begin(&query, graph, call, has_callbacks); \
    tn_unready_ ? tn_unready_ : tn_query_end(&query, (__VA_ARGS__));            \
  })

/* Under the graph's lock: refuses if the index no longer describes the graph. */
tn_error *tn_check_unedited(const tn_query *query);

/* Refuses a node that is not in the graph. */
tn_error *tn_locate(const tn_query *query, const tn_node *node, tn_position *out);

/* A flag per position, in the query's arena, set for the nodes listed. */
tn_error *tn_locate_all(tn_query *query, tn_node_list nodes, bool **out);

/* Results for the caller, on the heap: these positions in this order, or those that are marked. */
tn_error *tn_list_positions(const tn_query *query, const tn_position *positions, size_t count,
                            tn_node_list *out);
tn_error *tn_list_marked(const tn_query *query, const bool *marked, tn_node_list *out);

#define TN_FOR_NEIGHBORS(neighbor, adjacency, position)                                           \
  for (const tn_neighbor *neighbor = (adjacency).items + (adjacency).first[position],             \
                         *neighbor##_end = (adjacency).items + (adjacency).first[(position) + 1]; \
       (neighbor) < neighbor##_end; (neighbor)++)

static inline tn_edge tn_in_edge(const tn_index *index, tn_position reader,
                                 const tn_neighbor *source) {
  return (tn_edge){index->nodes[source->node], index->nodes[reader], source->src_port,
                   source->dst_port};
}

static inline tn_edge tn_out_edge(const tn_index *index, tn_position source,
                                  const tn_neighbor *reader) {
  return (tn_edge){index->nodes[source], index->nodes[reader->node], reader->src_port,
                   reader->dst_port};
}

#endif
