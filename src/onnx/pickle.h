/* The format of a pickle, which every later version must open. docs/saving.md describes it. */
#ifndef TN_ONNX_PICKLE_H
#define TN_ONNX_PICKLE_H

#include "onnx/source.h"

enum { TN_PICKLE_VERSION = 1, TN_PICKLE_OPSET = 27 };

_Static_assert((int)TN_PICKLE_OPSET == TN_NEWEST_OPSET,
               "Raise the pickle's version, and adapt the operators of older pickles.");

/* The field of a ModelProto, GraphProto, NodeProto or ValueInfoProto for what ONNX cannot say. */
enum { TN_RECORD = 1000 };

enum {
  TN_RECORD_NOTES = 1, /* Of any. */

  TN_RECORD_VERSION = 2, /* Of a model. */
  TN_RECORD_BUFFERS = 3,
  TN_RECORD_SOURCE_OPSET = 4,
  TN_RECORD_RANGE = 5,
  TN_RECORD_SAMPLE = 6,
  TN_RECORD_ORIGIN = 7,

  TN_RECORD_OUTPUT_NAME = 8, /* Of a graph. */
  TN_RECORD_CAPTURES = 9,    /* Of a graph or a node. */
  TN_RECORD_CUSTOM = 10,     /* Of a node. */
  TN_RECORD_OPSET = 11,

  TN_RECORD_UNNAMED = 12, /* Of a value. */
  TN_RECORD_KIND = 13,

  TN_RECORD_OUTPUT_STATE = 14, /* Of a graph. */

  TN_RECORD_REQUIRED = 15, /* Of a value: its dtype, its rank, then each size or -1. */
};

/* A source opset, a range, a sample and an origin are each a name and some integers. */
enum { TN_ROW_NAME = 1, TN_ROW_INTEGER = 2 };

#endif
