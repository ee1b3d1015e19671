/* Topological orders, as positions. */
#ifndef TN_QUERY_ORDERS_H
#define TN_QUERY_ORDERS_H

#include "query/index.h"

/* Each node's count of in-edges, in the query's arena, or NULL when memory runs out. */
uint32_t *tn_in_degrees(tn_query *query);

/* These fill `order`, which has room for every node. */
void tn_order_by_default(const tn_index *index, tn_position *order);
tn_error *tn_order_depth_first(tn_query *query, tn_position *order);
tn_error *tn_order_for_memory(tn_query *query, tn_position *order);

#endif
