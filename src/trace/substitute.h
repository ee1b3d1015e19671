/* A traced function together with what it takes to run the graph in the function's place. */
#ifndef TN_TRACE_SUBSTITUTE_H
#define TN_TRACE_SUBSTITUTE_H

#include "tenonrt/compile.h"
#include "trace/trace.h"

/* One call of a compiled function. */
typedef struct tn_invocation {
  tn_function *function;
  void *user;
  tn_data *const *inputs;
  size_t input_count;
  uint64_t variant;
} tn_invocation;

typedef struct tn_signature {
  tn_spec **specs;
  size_t count;
} tn_signature;

/* Starts as {0}, and ends with its arena. */
typedef struct tn_substitute {
  tn_arena arena;
  tn_graph *graph;
  tn_signature signature;
  uint64_t variant;
  tn_recording recording;
  const char **state_outputs;       /* The name of the output of each written tensor. */
  struct tn_result_origin *origins; /* Of each result. */
} tn_substitute;

/* Traces the function against `base`, which may be empty, widened to admit the call. */
tn_error *tn_substitute_trace(tn_substitute *substitute, const tn_invocation *call,
                              tn_signature base, const tn_capture_options *options);

typedef enum tn_fit {
  TN_FIT_EXACT,
  TN_FIT_DRIFTED, /* Only sizes differ. */
  TN_FIT_NONE,
} tn_fit;

tn_fit tn_substitute_fit(const tn_substitute *substitute, const tn_invocation *call);

/* Runs the graph for a call that fits, and advances the tensors that the function writes. */
tn_error *tn_substitute_run(const tn_substitute *substitute, const tn_invocation *call,
                            tn_data_list *out);

/* Turns the results of that run into the tensors that the function would have returned. */
tn_error *tn_substitute_hand_back(const tn_substitute *substitute, const tn_invocation *call,
                                  tn_data_list results);

#endif
