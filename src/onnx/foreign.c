/* Naming the files that people take for ONNX models. */
#include <string.h>

#include "onnx/read.h"

#define EXPORT_IT "; export the model to ONNX first"
#define BYTES(literal) \
  { literal, sizeof(literal) - 1 }

typedef struct signature {
  size_t offset;
  tn_string bytes;
  const char *description;
} signature;

static const signature signatures[] = {
    {0, BYTES("PK\3\4"),
     "a zip archive, such as a PyTorch checkpoint; unpack it, or export it with torch.onnx.export"},
    {0, BYTES("GGUF"), "a GGUF file" EXPORT_IT},
    {4, BYTES("TFL3"), "a TFLite model" EXPORT_IT},
    {4, BYTES("ORTM"), "a model in ONNX Runtime's ORT format; use the .onnx that it was made from"},
    {0, BYTES("\x1f\x8b"), "a gzip archive; unpack it first"},
    {257, BYTES("ustar"), "a tar archive; unpack it first"},
    {0, BYTES("\x89HDF"), "an HDF5 file, such as a Keras model" EXPORT_IT},
    {0, BYTES("\x93NUMPY"), "a NumPy array (.npy)"},
    {4, BYTES("\0\0\0\0{"), "a safetensors file, which holds weights but no graph" EXPORT_IT},
};

static bool has_at(tn_string bytes, size_t offset, tn_string wanted) {
  return bytes.size >= offset + wanted.size &&
         !memcmp(bytes.data + offset, wanted.data, wanted.size);
}

bool tn_is_lfs_pointer(tn_string bytes) {
  enum { LONGEST_POINTER = 1024 };
  return bytes.size <= LONGEST_POINTER &&
         has_at(bytes, 0, (tn_string)BYTES("version https://git-lfs"));
}

/* The opcode that names the protocol, and a protocol that exists. */
static bool is_pickle(tn_string bytes) {
  return bytes.size >= 2 && bytes.data[0] == '\x80' && bytes.data[1] >= 2 && bytes.data[1] <= 5;
}

static const char *identify_text(tn_string bytes) {
  enum { SAMPLE = 512 };
  char start[SAMPLE + 1] = {0};
  size_t length = 0;
  for (size_t i = 0; i < bytes.size && i < SAMPLE; i++) {
    uint8_t byte = (uint8_t)bytes.data[i];
    bool space = byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
    if ((byte < ' ' && !space) || byte >= 0xf8) {
      return NULL;
    }
    if (!space && byte < 0x80) {
      start[length++] = (char)byte;
    }
  }
  if (strcasestr(start, "<!doctypehtml") || strcasestr(start, "<html")) {
    return "an HTML page; download the file itself, not the page that shows it";
  }
  if (start[0] == '{' || start[0] == '[') {
    return "JSON text; a model must be in ONNX's binary form";
  }
  return length ? "text; a model must be in ONNX's binary form" : NULL;
}

const char *tn_identify_foreign(tn_string bytes) {
  if (!bytes.size) {
    return "an empty file";
  }
  if (tn_is_lfs_pointer(bytes)) {
    return "a Git LFS pointer; fetch the file with `git lfs pull`";
  }
  if (is_pickle(bytes)) {
    return "a Python pickle, such as a PyTorch checkpoint" EXPORT_IT;
  }
  for (size_t i = 0; i < TN_COUNT_OF(signatures); i++) {
    if (has_at(bytes, signatures[i].offset, signatures[i].bytes)) {
      return signatures[i].description;
    }
  }
  return identify_text(bytes);
}
