/* Writing protobuf's wire format. Large tensors are not copied: the encoder notes where each goes,
 * and streams it from its own memory when the message is written out. */
#ifndef TN_ONNX_ENCODER_H
#define TN_ONNX_ENCODER_H

#include "base/table.h"
#include "base/vector.h"
#include "tensor/tensor.h"

typedef struct tn_splice {
  size_t offset; /* In `bytes`. */
  const tn_tensor *tensor;
} tn_splice;

enum {
  TN_LARGEST_INSIDE = 1024,    /* Bytes. Tools that infer shapes do not read external data. */
  TN_OUTSIDE_ALIGNMENT = 4096, /* Of a large tensor in a data file, so that it can be mapped. */
};

/* The tensors that a message refers to as external data. Elements that are shared come once. */
typedef struct tn_outside {
  tn_arena *arena;
  const char *location; /* Of their one file; with NULL each is a file, named by its position. */
  TN_VECTOR(tn_splice) tensors; /* Each with its offset in the file. */
  tn_table positions;
  size_t size;
} tn_outside;

/* Starts as {0}. Running out of memory sets `failed`, which is reported at the end. */
typedef struct tn_encoder {
  TN_VECTOR(char) bytes;
  TN_VECTOR(tn_splice) splices;
  size_t size; /* Of the whole message, spliced tensors included. */
  bool failed;
  tn_outside *outside; /* NULL if all tensors stay inside. */
} tn_encoder;

void tn_encode_integer(tn_encoder *encoder, uint32_t number, int64_t value);
void tn_encode_float(tn_encoder *encoder, uint32_t number, float value);
void tn_encode_bytes(tn_encoder *encoder, uint32_t number, tn_string bytes);
void tn_encode_text(tn_encoder *encoder, uint32_t number, const char *text);

/* Fields that are encoded already, such as notes. */
void tn_encode_fields(tn_encoder *encoder, tn_string fields);

/* The elements of a CPU tensor, which must outlive the encoder, as one field. */
void tn_encode_elements(tn_encoder *encoder, uint32_t number, const tn_tensor *tensor);

/* What is encoded between these two is a field that holds a message. */
typedef struct tn_mark {
  size_t offset, size, splice_count;
} tn_mark;

tn_mark tn_encode_begin(tn_encoder *encoder, uint32_t number);
void tn_encode_end(tn_encoder *encoder, tn_mark mark);

/* Sets `failed` if there is an error, which it releases. Gives whether all is well so far. */
bool tn_encoder_check(tn_encoder *encoder, tn_error *error);

/* Appends a tensor's elements. Refuses those of a file that changes before they are all read. */
tn_error *tn_stream_tensor(tn_writer *writer, const tn_tensor *tensor);

tn_error *tn_encoder_write(const tn_encoder *encoder, tn_writer *writer);
tn_error *tn_encoder_copy(const tn_encoder *encoder, tn_arena *arena, tn_string *out);

/* Leaves it empty, and ready for use with the same `outside`. */
void tn_encoder_release(tn_encoder *encoder);

#endif
