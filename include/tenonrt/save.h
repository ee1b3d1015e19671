/* Writing a graph out: as standard ONNX for any tool, or as a pickle for this library. */
#ifndef TENONRT_SAVE_H
#define TENONRT_SAVE_H

#include "tenonrt/graph.h"

typedef enum tn_external_data {
  TN_EXTERNAL_IF_NEEDED, /* If the model would pass 2 GiB. */
  TN_EXTERNAL_ALWAYS,
  TN_EXTERNAL_NEVER, /* Refuses a model past 2 GiB, with TN_RESOURCE_EXHAUSTED. */
} tn_external_data;

typedef struct tn_save_options {
  size_t struct_size;
  /* From 13 to 27. By default the source's, at least 13, and higher if an operator needs that. */
  int64_t opset;
  /* Whether weights go to `<path>.data`, or to `<path>.<n>.data` if that name is taken. */
  tn_external_data external_data;
} tn_save_options;

/* Writes standard ONNX, in time linear in the graph and its weights, which are streamed. A save
 * that fails leaves the model that was at `path`, weights included; one that succeeds removes that
 * model's data file if it has one of the names above. A link at `path` is replaced, not followed.
 *
 * Refuses a finalized graph, and one whose file has changed, with TN_FAILED_PRECONDITION; all the
 * operators that have no form in the opset, with TN_UNIMPLEMENTED; and an input and a different
 * output of one name. */
TN_API tn_error *tn_graph_save(tn_graph *graph, const char *path, const tn_save_options *options);

/* A graph that is not finalized, exactly as it is, as a sequence of read-only uint8 vectors: its
 * structure, and then its weights, which are shared with the graph and not read. State is copied.
 * Every later version of the library opens it. */
TN_API tn_error *tn_graph_pickle(tn_graph *graph, tn_data **out);

/* The reverse, on the CPU. The graph shares the vectors that are read-only, whose memory must then
 * never change, and copies the others. Refuses a damaged pickle, and with TN_UNIMPLEMENTED one that
 * needs a newer library. */
TN_API tn_error *tn_graph_unpickle(const tn_data *pickle, tn_graph **out);

#endif
