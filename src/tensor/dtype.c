#include "tensor/dtype.h"

#include <string.h>

static const struct {
  const char *name, *onnx_name;
  size_t bits;
} dtypes[TN_DTYPE_COUNT] = {
    [TN_UNDEFINED] = {"undefined", "undefined", 0},
    [TN_FLOAT32] = {"float32", "float", 32},
    [TN_UINT8] = {"uint8", "uint8", 8},
    [TN_INT8] = {"int8", "int8", 8},
    [TN_UINT16] = {"uint16", "uint16", 16},
    [TN_INT16] = {"int16", "int16", 16},
    [TN_INT32] = {"int32", "int32", 32},
    [TN_INT64] = {"int64", "int64", 64},
    [TN_STRING] = {"string", "string", 8 * sizeof(tn_string)},
    [TN_BOOL] = {"bool", "bool", 8},
    [TN_FLOAT16] = {"float16", "float16", 16},
    [TN_FLOAT64] = {"float64", "double", 64},
    [TN_UINT32] = {"uint32", "uint32", 32},
    [TN_UINT64] = {"uint64", "uint64", 64},
    [TN_COMPLEX64] = {"complex64", "complex64", 64},
    [TN_COMPLEX128] = {"complex128", "complex128", 128},
    [TN_BFLOAT16] = {"bfloat16", "bfloat16", 16},
    [TN_FLOAT8_E4M3FN] = {"float8_e4m3fn", "float8e4m3fn", 8},
    [TN_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", "float8e4m3fnuz", 8},
    [TN_FLOAT8_E5M2] = {"float8_e5m2", "float8e5m2", 8},
    [TN_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", "float8e5m2fnuz", 8},
    [TN_UINT4] = {"uint4", "uint4", 4},
    [TN_INT4] = {"int4", "int4", 4},
    [TN_FLOAT4_E2M1FN] = {"float4_e2m1fn", "float4e2m1", 4},
    [TN_FLOAT8_E8M0FNU] = {"float8_e8m0fnu", "float8e8m0", 8},
    [TN_UINT2] = {"uint2", "uint2", 2},
    [TN_INT2] = {"int2", "int2", 2},
};

static tn_dtype row_of(tn_dtype dtype) { return tn_dtype_is_valid(dtype) ? dtype : TN_UNDEFINED; }

const char *tn_dtype_name(tn_dtype dtype) { return dtypes[row_of(dtype)].name; }
const char *tn_dtype_onnx_name(tn_dtype dtype) { return dtypes[row_of(dtype)].onnx_name; }
size_t tn_dtype_bits(tn_dtype dtype) { return dtypes[row_of(dtype)].bits; }

size_t tn_dtype_alignment(tn_dtype dtype) { return TN_MAX(1, TN_MIN(tn_dtype_size(dtype), 8)); }

tn_error *tn_dtype_parse(const char *name, tn_dtype *out) {
  for (tn_dtype dtype = TN_FLOAT32; tn_dtype_is_valid(dtype); dtype++) {
    if (!strcmp(name, dtypes[dtype].name)) {
      *out = dtype;
      return NULL;
    }
  }
  return tn_invalid("'%s' is not a dtype; use a name such as float32 or int64", name);
}
