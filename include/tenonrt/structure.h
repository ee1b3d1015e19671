/* What follows from a graph's paths: dominators, regions, cones and connectivity.
 *
 * Dominance is about the paths from an input node to a node that produces an output of the graph,
 * and takes O(log n) per edge. Otherwise what walk.h says of time and of refused nodes holds. */
#ifndef TENONRT_STRUCTURE_H
#define TENONRT_STRUCTURE_H

#include "tenonrt/walk.h"

#define TN_NO_DOMINATOR SIZE_MAX

/* A node's number is the place in `nodes` of the nearest other node that all its paths cross before
 * it, or after it. It is TN_NO_DOMINATOR if there is none, or if the node is on no path. */
TN_API tn_error *tn_graph_dominators(tn_graph *graph, tn_node_numbers *out);
TN_API tn_error *tn_graph_post_dominators(tn_graph *graph, tn_node_numbers *out);

/* The operators that every path crosses. */
TN_API tn_error *tn_graph_split_points(tn_graph *graph, tn_node_list *out);

/* The nearest node that post-dominates both, which may be one of them, or NULL. */
TN_API tn_error *tn_graph_merge_point(tn_graph *graph, const tn_node *a, const tn_node *b,
                                      tn_node **out);

/* Every node on a path from `src` to `dst`, with both ends. */
TN_API tn_error *tn_graph_between(tn_graph *graph, const tn_node *src, const tn_node *dst,
                                  tn_node_list *out);

/* The same, but refused unless `entry` dominates `exit` and `exit` post-dominates `entry`. */
TN_API tn_error *tn_graph_region(tn_graph *graph, const tn_node *entry, const tn_node *exit,
                                 tn_node_list *out);

/* The nodes given, with all their ancestors, or all their descendants. */
TN_API tn_error *tn_graph_producer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out);
TN_API tn_error *tn_graph_consumer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out);

/* Whether no path leaves these nodes and comes back to them. */
TN_API tn_error *tn_graph_is_convex(tn_graph *graph, tn_node_list nodes, bool *out);

/* The common ancestors that lead to no other. A node is its own ancestor. */
TN_API tn_error *tn_graph_lowest_common_ancestors(tn_graph *graph, const tn_node *a,
                                                  const tn_node *b, tn_node_list *out);

/* The sets of nodes that edges join, whatever their direction, by their first node. */
TN_API tn_error *tn_graph_weakly_connected_components(tn_graph *graph, tn_node_lists *out);

/* The nodes of a cycle, each read by the next, or an empty list. Loading and editing refuse a
 * cycle, so this serves to check a graph's integrity. */
TN_API tn_error *tn_graph_find_cycle(tn_graph *graph, tn_node_list *out);

/* Whether a new edge from `src` to `dst` would close a cycle. */
TN_API tn_error *tn_graph_would_create_cycle(tn_graph *graph, const tn_node *src,
                                             const tn_node *dst, bool *out);

#endif
