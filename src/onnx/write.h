/* Encoding ONNX's messages. Each function writes one field of that number. */
#ifndef TN_ONNX_WRITE_H
#define TN_ONNX_WRITE_H

#include "onnx/encoder.h"
#include "onnx/source.h"

/* The oldest IR version that can hold the opset, and initializers that are not inputs. */
int64_t tn_ir_version_for(int64_t opset);

void tn_write_opset(tn_encoder *encoder, uint32_t number, tn_opset opset);
void tn_write_value_info(tn_encoder *encoder, uint32_t number, const tn_spec *spec);

/* The tensor is on the CPU, and outlives the encoder. `name` may be NULL. */
void tn_write_tensor(tn_encoder *encoder, uint32_t number, const char *name,
                     const tn_tensor *tensor);

/* Of any type but a graph. */
void tn_write_attribute(tn_encoder *encoder, uint32_t number, const tn_attribute *attribute);

#endif
