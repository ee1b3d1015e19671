/* Writing protobuf's wire format. */
#include "onnx/encoder.h"

#include <string.h>

#include "onnx/wire.h"

enum { LARGEST_COPIED = 1024 };

typedef struct varint {
  char bytes[10];
  size_t size;
} varint;

static varint varint_of(uint64_t value) {
  varint result = {0};
  for (; value >= 0x80; value >>= 7) {
    result.bytes[result.size++] = (char)(value | 0x80);
  }
  result.bytes[result.size++] = (char)value;
  return result;
}

static bool succeeded(tn_encoder *encoder, tn_error *error) {
  encoder->failed |= error != NULL;
  tn_error_release(error);
  return !encoder->failed;
}

static void insert(tn_encoder *encoder, size_t offset, const void *data, size_t size) {
  size_t count = encoder->bytes.count;
  if (size && !encoder->failed &&
      succeeded(encoder, TN_RESERVE(NULL, &encoder->bytes, tn_size_add(count, size)))) {
    char *at = encoder->bytes.items + offset;
    memmove(at + size, at, count - offset);
    memcpy(at, data, size);
    encoder->bytes.count += size;
    encoder->size += size;
  }
}

void tn_encode_fields(tn_encoder *encoder, tn_string fields) {
  insert(encoder, encoder->bytes.count, fields.data, fields.size);
}

static void put_varint(tn_encoder *encoder, uint64_t value) {
  varint encoded = varint_of(value);
  tn_encode_fields(encoder, (tn_string){encoded.bytes, encoded.size});
}

static void put_key(tn_encoder *encoder, uint32_t number, tn_wire_type type) {
  put_varint(encoder, (uint64_t)number << 3 | type);
}

void tn_encode_integer(tn_encoder *encoder, uint32_t number, int64_t value) {
  put_key(encoder, number, TN_WIRE_VARINT);
  put_varint(encoder, (uint64_t)value);
}

void tn_encode_float(tn_encoder *encoder, uint32_t number, float value) {
  put_key(encoder, number, TN_WIRE_FIXED32);
  tn_encode_fields(encoder, (tn_string){(const char *)&value, sizeof value});
}

void tn_encode_bytes(tn_encoder *encoder, uint32_t number, tn_string bytes) {
  put_key(encoder, number, TN_WIRE_BYTES);
  put_varint(encoder, bytes.size);
  tn_encode_fields(encoder, bytes);
}

void tn_encode_text(tn_encoder *encoder, uint32_t number, const char *text) {
  tn_encode_bytes(encoder, number, (tn_string){text, strlen(text)});
}

void tn_encode_elements(tn_encoder *encoder, uint32_t number, const tn_tensor *tensor) {
  if (tensor->size <= LARGEST_COPIED && !(tensor->storage && tensor->storage->mapping)) {
    tn_encode_bytes(encoder, number, (tn_string){tensor->data, tensor->size});
    return;
  }
  put_key(encoder, number, TN_WIRE_BYTES);
  put_varint(encoder, tensor->size);
  tn_splice splice = {encoder->bytes.count, tensor};
  if (succeeded(encoder, TN_PUSH(NULL, &encoder->splices, splice))) {
    encoder->size += tensor->size;
  }
}

tn_mark tn_encode_begin(tn_encoder *encoder, uint32_t number) {
  put_key(encoder, number, TN_WIRE_BYTES);
  return (tn_mark){encoder->bytes.count, encoder->size, encoder->splices.count};
}

void tn_encode_end(tn_encoder *encoder, tn_mark mark) {
  varint length = varint_of(encoder->size - mark.size);
  insert(encoder, mark.offset, length.bytes, length.size);
  for (size_t i = mark.splice_count; i < encoder->splices.count; i++) {
    encoder->splices.items[i].offset += length.size;
  }
}

typedef tn_error *sink(void *target, const void *data, size_t size);

static tn_error *stream(const tn_encoder *encoder, sink *put, void *target) {
  size_t done = 0;
  for (size_t i = 0; i < encoder->splices.count; i++) {
    const tn_splice *splice = &encoder->splices.items[i];
    TN_TRY(put(target, encoder->bytes.items + done, splice->offset - done));
    TN_TRY(tn_tensor_check_source(splice->tensor));
    TN_TRY(put(target, splice->tensor->data, splice->tensor->size));
    tn_tensor_evict(splice->tensor);
    done = splice->offset;
  }
  size_t rest = encoder->bytes.count - done;
  return rest ? put(target, encoder->bytes.items + done, rest) : NULL;
}

static tn_error *put_in_file(void *writer, const void *data, size_t size) {
  return tn_writer_append(writer, data, size);
}

static tn_error *put_in_memory(void *cursor, const void *data, size_t size) {
  *(char **)cursor = mempcpy(*(char **)cursor, data, size);
  return NULL;
}

tn_error *tn_encoder_save(const tn_encoder *encoder, const char *path) {
  TN_NEED(!encoder->failed);
  tn_writer *writer;
  TN_TRY(tn_writer_open(path, &writer));
  return tn_writer_close(writer, stream(encoder, put_in_file, writer));
}

tn_error *tn_encoder_copy(const tn_encoder *encoder, tn_arena *arena, tn_string *out) {
  TN_NEED(!encoder->failed);
  char *cursor = tn_arena_allocate(arena, encoder->size);
  TN_NEED(cursor);
  *out = (tn_string){cursor, encoder->size};
  return stream(encoder, put_in_memory, (void *)&cursor);
}

void tn_encoder_release(tn_encoder *encoder) {
  tn_free(encoder->bytes.items);
  tn_free(encoder->splices.items);
  *encoder = (tn_encoder){0};
}
