/* One operator on data, through a plan of one instruction. */
#ifndef TN_RUNTIME_EVALUATE_H
#define TN_RUNTIME_EVALUATE_H

#include "base/pool.h"
#include "graph/op.h"

/* Not for operators with subgraphs. */
typedef struct tn_call {
  const tn_op *op;
  const void *attributes;
  const char *name;       /* For errors; may be "". */
  tn_data *const *inputs; /* NULL where one is left out. */
  size_t input_count;
  tn_data **outputs; /* Receives results that share nothing with the inputs. */
  size_t output_count;
} tn_call;

/* In IEEE float32. Without a `team` it makes its own. */
tn_error *tn_evaluate(const tn_call *call, tn_team *team);

#endif
