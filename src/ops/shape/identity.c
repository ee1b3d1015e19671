/* Identity, and Dropout, which is one outside training. */
#include "ops/movement/copy.h"

static tn_error *infer_identity(tn_infer *context) {
  context->outputs[0] = tn_type_copy(context->arena, context->inputs[0]);
  TN_NEED(context->outputs[0]);
  return NULL;
}

static tn_error *bind_identity(tn_bind *context) { return tn_bind_alias(context, 0, 0, 0); }

static tn_error *execute_identity(tn_execute *context) {
  context->outputs[0] = context->inputs[0] ? tn_tensor_retain(context->inputs[0]) : NULL;
  return NULL;
}

const tn_op tn_op_identity = {
    .name = "Identity",
    .inputs = {1, 1},
    .traits = TN_OP_TAKES_CONTAINERS,
    .infer = infer_identity,
    .bind = bind_identity,
    .execute = execute_identity,
};

enum { DATA, RATIO, TRAINING_MODE };

typedef struct dropout_attributes {
  tn_maybe_int seed;
} dropout_attributes;

static tn_error *infer_dropout(tn_infer *context) {
  const tn_type *x = context->inputs[DATA];
  TN_TRY(tn_infer_dtype(context, RATIO, TN_FLOATS));
  TN_TRY(tn_infer_dtype(context, TRAINING_MODE, TN_DTYPE(TN_BOOL)));
  TN_TRY(tn_require_one_element(context, RATIO, "ratio"));
  TN_TRY(tn_require_one_element(context, TRAINING_MODE, "training_mode"));
  TN_TRY(tn_infer_output_like(context, 0, x->dtype, x));
  return tn_infer_output_like(context, 1, TN_BOOL, x);
}

static tn_error *refuse_training(void) {
  return tn_unsupported(
      "dropping elements at random is for training; export the model in evaluation mode");
}

static tn_error *check_dropout(const tn_infer *context) {
  const tn_tensor *training = tn_infer_data(context, TRAINING_MODE);
  const tn_tensor *ratio = tn_infer_data(context, RATIO);
  bool drops =
      ratio ? tn_read_real(ratio->dtype, ratio->data, 0) != 0 : !tn_infer_input(context, RATIO);
  return training && tn_read_integer(TN_BOOL, training->data, 0) && drops ? refuse_training()
                                                                          : NULL;
}

static tn_error *bind_dropout(tn_bind *context) {
  const tn_operand *ratio = tn_bind_input(context, RATIO);
  if (tn_bind_input(context, TRAINING_MODE) && tn_bound_integer(context, TRAINING_MODE, 0) &&
      (!ratio || tn_read_real(ratio->dtype, ratio->data, 0) != 0)) {
    return refuse_training();
  }
  if (tn_bind_output(context, 1)) {
    static const bool kept = true;
    TN_TRY(tn_bind_fill(context, 1, &kept));
  }
  return bind_identity(context);
}

static const tn_field dropout_fields[] = {{TN_FIELD(dropout_attributes, seed)}, {0}};

const tn_op tn_op_dropout = {
    .name = "Dropout",
    .inputs = {1, 3},
    .outputs = {1, 2},
    .fields = dropout_fields,
    .shape_ports = TN_PORT(RATIO) | TN_PORT(TRAINING_MODE),
    .infer = infer_dropout,
    .check = check_dropout,
    .bind = bind_dropout,
};
