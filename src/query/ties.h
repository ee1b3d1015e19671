/* Operators that no cut may part. */
#ifndef TN_QUERY_TIES_H
#define TN_QUERY_TIES_H

#include "query/index.h"

typedef struct tn_tie {
  tn_position a, b;
} tn_tie;

/* A group is a chain of pairs. */
typedef TN_VECTOR(tn_tie) tn_ties;

/* Every kind of group is listed here, and cuts and partitions know of no other: today, the readers
 * of each state buffer with the operator that computes its next contents. The result is in the
 * query's arena. Takes the graph's lock. */
tn_error *tn_find_ties(tn_query *query, tn_ties *out);

#endif
