/* What the operators that are one elementwise function share. */
#ifndef TN_OPS_ELEMENTWISE_ELEMENTWISE_H
#define TN_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "ops/elementwise/broadcast.h"
#include "ops/elementwise/contents.h"

/* Their tn_op.variant. */
typedef struct tn_elementwise {
  tn_map function;
  tn_dtypes allowed;  /* The inputs share one of these. */
  tn_map alternative; /* Takes the place of `function` if `choice` or `flag` is not 0. */
  tn_map closing;     /* If set, takes in the last input, with their number as alpha. */
  bool swapped;       /* Whether the function takes the two inputs in reverse. */
} tn_elementwise;

/* Their attributes, under whichever names. */
typedef struct tn_elementwise_attributes {
  float alpha, beta;
  tn_choice choice;
  int64_t flag;
} tn_elementwise_attributes;

#define TN_PARAMETER(name, member) TN_NAMED_FIELD(name, tn_elementwise_attributes, member)

/* Members of a tn_op: its name and number of inputs, then the members of its tn_elementwise. */
#define TN_ELEMENTWISE(op_name, least, most, ...)                                              \
  .name = (op_name), .inputs = {least, most}, .variant = &(const tn_elementwise){__VA_ARGS__}, \
  .infer = tn_infer_elementwise, .bind = tn_bind_elementwise
#define TN_UNARY(op_name, ...) TN_ELEMENTWISE(op_name, 1, 1, __VA_ARGS__)
#define TN_BINARY(op_name, ...) TN_ELEMENTWISE(op_name, 2, 2, __VA_ARGS__)

/* With more than two inputs, the function is applied from the left. */
tn_error *tn_infer_elementwise(tn_infer *context);
tn_error *tn_bind_elementwise(tn_bind *context);

/* What such an operator computes from one or two inputs, whose ports are the sources. */
tn_link tn_link_of(const tn_op *op, const void *attributes, size_t input_count);

/* Gives the first output this dtype, and the shape to which all the inputs broadcast. */
tn_error *tn_infer_broadcast(tn_infer *context, tn_dtype dtype);

/* Refuses an input that would change the first input's shape if it were broadcast with it. */
tn_error *tn_infer_broadcasts_to_first(const tn_infer *context, size_t port, const char *name);

/* A call from the first `count` inputs to the first output, which may overwrite any of them. */
tn_map_call tn_call_on_inputs(tn_bind *context, tn_map function, size_t count);

#endif
