/* Questions that rules ask of values and nodes. A value may be NULL in all of them. */
#ifndef TN_GRAPH_MATCH_H
#define TN_GRAPH_MATCH_H

#include "graph/graph.h"

/* The value's producer if it has this code, else NULL. */
static inline tn_node *tn_made_by(const tn_value *value, tn_op_code code) {
  return value && value->producer && value->producer->code == code ? value->producer : NULL;
}

/* The node that reads the value, if nothing else does, no output returns it, the run does not check
 * it, and it is read once. */
static inline tn_node *tn_sole_reader(const tn_value *value) {
  return value && value->uses && !value->uses->next && !value->returned && !value->required
             ? value->uses->node
             : NULL;
}

/* The data of a value that never changes, else NULL. It may lie in a file: see tn_make_readable. */
static inline tn_tensor *tn_constant_of(const tn_value *value) {
  return value && (value->kind == TN_VALUE_CONSTANT || value->kind == TN_VALUE_WEIGHT)
             ? value->tensor
             : NULL;
}

/* Whether the value is a constant of one number, at any rank; broadcasting with it may raise a
 * rank. */
bool tn_is_scalar(const tn_value *value, double *out);

/* Whether two values are proven to have one shape. */
bool tn_same_shape(const tn_value *a, const tn_value *b);

#endif
