/* Encoding a graph as a standard ModelProto. */
#ifndef TN_ONNX_EXPORT_H
#define TN_ONNX_EXPORT_H

#include "onnx/encoder.h"
#include "onnx/source.h"

enum { TN_OLDEST_WRITTEN_OPSET = 13 };

/* The encoder borrows tensors from the graph and from the arena. Operators that have no form in the
 * opset are refused, and `needed` is then the opset that the most demanding of them asks for. */
tn_error *tn_export_graph(tn_arena *arena, const tn_graph *graph, int64_t opset,
                          tn_encoder *encoder, int64_t *needed);

/* Refuses a graph that cannot be written in any way: a finalized one, or a subgraph. */
tn_error *tn_check_writable(const tn_graph *graph);

#endif
