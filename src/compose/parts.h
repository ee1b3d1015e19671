/* What merging, splitting and extracting have in common. */
#ifndef TN_COMPOSE_PARTS_H
#define TN_COMPOSE_PARTS_H

#include "graph/graph.h"
#include "tenonrt/compose.h"

tn_error *tn_check_part_name(const char *name);

/* One part feeds another; both are given by index. */
typedef struct tn_flow {
  size_t from, to;
} tn_flow;

typedef TN_VECTOR(tn_flow) tn_flows;

/* The indices of the parts, each after those that feed it, and otherwise the lowest first. Refuses
 * a loop by the names of parts in it. */
tn_error *tn_order_parts(tn_arena *arena, const tn_part *parts, size_t count, const tn_flows *flows,
                         size_t **out);

/* Refuses what tn_check_value does, and a value without a producer. */
tn_error *tn_check_cut_values(const tn_graph *graph, tn_value_list values);

/* The names under which values of one graph become inputs and outputs. Starts as {arena}. */
typedef struct tn_cut_names {
  tn_arena *arena;
  tn_table invented;
} tn_cut_names;

/* That of tn_port_name, with a suffix if another value or an output of another has it. */
tn_error *tn_name_cut_value(tn_cut_names *names, const tn_value *value, const char **out);

/* A new graph on the source's device, that says of itself what the source does. */
tn_error *tn_start_part(const tn_graph *source, tn_arena *owner, tn_graph **out);

#endif
