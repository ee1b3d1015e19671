/* Exchanging tensors with other libraries through DLPack, without a copy.
 *
 * The structs have the layout of DLPack 1.1's under names of our own, so this header can be
 * included beside dlpack.h: cast a `DLManagedTensorVersioned *` to a `tn_dlpack *` and back. */
#ifndef TENONRT_DLPACK_H
#define TENONRT_DLPACK_H

#include "tenonrt/tensor.h"

enum { TN_DLPACK_MAJOR = 1, TN_DLPACK_MINOR = 1 };

/* The device types whose memory the CPU can read. */
enum { TN_DLPACK_CPU = 1, TN_DLPACK_CUDA_HOST = 3, TN_DLPACK_ROCM_HOST = 11 };

/* Flags. */
enum { TN_DLPACK_READ_ONLY = 1, TN_DLPACK_COPIED = 2, TN_DLPACK_PADDED = 4 };

/* DLTensor. */
typedef struct tn_dlpack_array {
  void *data;
  int32_t device_type;
  int32_t device_index;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  int64_t *dims;
  int64_t *strides; /* In elements; NULL if dense. */
  uint64_t byte_offset;
} tn_dlpack_array;

/* DLManagedTensorVersioned. */
typedef struct tn_dlpack {
  uint32_t major;
  uint32_t minor;
  void *owner;
  void (*deleter)(struct tn_dlpack *self);
  uint64_t flags;
  tn_dlpack_array array;
} tn_dlpack;

/* DLManagedTensor, which has neither version nor flags. */
typedef struct tn_dlpack_legacy {
  tn_dlpack_array array;
  void *owner;
  void (*deleter)(struct tn_dlpack_legacy *self);
} tn_dlpack_legacy;

/* These share or copy as tn_tensor_wrap does. They take `source` over, even if they fail. */
TN_API tn_error *tn_tensor_from_dlpack(tn_dlpack *source, tn_tensor **out);
TN_API tn_error *tn_tensor_from_dlpack_legacy(tn_dlpack_legacy *source, tn_tensor **out);

/* These share the memory of a CPU tensor until the result's deleter is called. The legacy form
 * cannot say that a tensor is read-only, and so refuses one. */
TN_API tn_error *tn_tensor_to_dlpack(tn_tensor *tensor, tn_dlpack **out);
TN_API tn_error *tn_tensor_to_dlpack_legacy(tn_tensor *tensor, tn_dlpack_legacy **out);

/* As tn_tensor_write_to; `flags` are those that came with `target`, which stays the caller's. */
TN_API tn_error *tn_tensor_write_to_dlpack(const tn_tensor *tensor, const tn_dlpack_array *target,
                                           uint64_t flags);

#endif
