/* The tensors of a file: found when it is opened, and decoded, if need be, when it is compiled. */
#ifndef TN_ONNX_TENSORS_H
#define TN_ONNX_TENSORS_H

#include "onnx/read.h"

/* A TensorProto and a SparseTensorProto. Neither reads an element. */
tn_error *tn_read_tensor(tn_reader *reader, tn_string message, const tn_source_tensor **out);
tn_error *tn_read_sparse_tensor(tn_reader *reader, tn_string message, const tn_source_tensor **out);

/* A TensorProto's doc string and metadata, numbered as a ValueInfoProto's. */
tn_error *tn_read_tensor_notes(tn_reader *reader, tn_string message, tn_string *out);

/* A dense tensor that the arena keeps. It may point into a file, and be unaligned. */
tn_error *tn_load_tensor(tn_arena *arena, const tn_source_tensor *source, tn_tensor **out);

/* Likewise, the value of a Constant node, whichever of its attributes holds it. */
tn_error *tn_load_constant(tn_arena *arena, tn_source_attributes attributes, tn_tensor **out);

/* A scalar or a vector, copied from an attribute of numbers or strings, that the arena keeps. */
tn_error *tn_tensor_of_attribute(tn_arena *arena, const tn_attribute *attribute, tn_tensor **out);

#endif
