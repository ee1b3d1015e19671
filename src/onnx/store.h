/* Putting a model and its external data on disk, whole or not at all. */
#ifndef TN_ONNX_STORE_H
#define TN_ONNX_STORE_H

#include "onnx/encoder.h"
#include "tenonrt/save.h"

/* Encodes a ModelProto. It is called again if the weights are to go outside. */
typedef tn_error *tn_model_encoding(void *user, tn_encoder *encoder);

/* tn_graph_save says what becomes of the files. */
tn_error *tn_store_model(const char *path, tn_external_data external, tn_model_encoding *encode,
                         void *user);

#endif
