/* Spreading marks along edges. */
#ifndef TN_QUERY_CONES_H
#define TN_QUERY_CONES_H

#include "query/index.h"

/* To a flag per position, these add the ancestors, or the descendants, of the nodes marked. */
void tn_mark_producer_cone(const tn_index *index, bool *marked);
void tn_mark_consumer_cone(const tn_index *index, bool *marked);

/* The nodes on some path from `src` to `dst`. */
tn_error *tn_list_between(tn_query *query, const tn_node *src, const tn_node *dst,
                          tn_node_list *out);

#endif
