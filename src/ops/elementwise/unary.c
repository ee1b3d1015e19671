/* The mathematical functions of one operand. */
#include "ops/elementwise/elementwise.h"

const tn_op tn_op_abs = {TN_UNARY("Abs", TN_MAP_ABS, TN_NUMBERS)};
const tn_op tn_op_neg = {TN_UNARY("Neg", TN_MAP_NEGATE, TN_FLOATS | TN_SIGNED)};
const tn_op tn_op_sign = {TN_UNARY("Sign", TN_MAP_SIGN, TN_NUMBERS)};
const tn_op tn_op_ceil = {TN_UNARY("Ceil", TN_MAP_CEIL, TN_FLOATS)};
const tn_op tn_op_floor = {TN_UNARY("Floor", TN_MAP_FLOOR, TN_FLOATS)};
const tn_op tn_op_round = {TN_UNARY("Round", TN_MAP_ROUND, TN_FLOATS)};
const tn_op tn_op_reciprocal = {TN_UNARY("Reciprocal", TN_MAP_RECIPROCAL, TN_FLOATS)};
const tn_op tn_op_sqrt = {TN_UNARY("Sqrt", TN_MAP_SQRT, TN_FLOATS)};
const tn_op tn_op_exp = {TN_UNARY("Exp", TN_MAP_EXP, TN_FLOATS)};
const tn_op tn_op_log = {TN_UNARY("Log", TN_MAP_LOG, TN_FLOATS)};

/* Integers were allowed before opset 13. */
const tn_op tn_op_erf = {TN_UNARY("Erf", TN_MAP_ERF, TN_NUMBERS)};

const tn_op tn_op_sin = {TN_UNARY("Sin", TN_MAP_SIN, TN_FLOATS)};
const tn_op tn_op_cos = {TN_UNARY("Cos", TN_MAP_COS, TN_FLOATS)};
const tn_op tn_op_tan = {TN_UNARY("Tan", TN_MAP_TAN, TN_FLOATS)};
const tn_op tn_op_asin = {TN_UNARY("Asin", TN_MAP_ASIN, TN_FLOATS)};
const tn_op tn_op_acos = {TN_UNARY("Acos", TN_MAP_ACOS, TN_FLOATS)};
const tn_op tn_op_atan = {TN_UNARY("Atan", TN_MAP_ATAN, TN_FLOATS)};
const tn_op tn_op_sinh = {TN_UNARY("Sinh", TN_MAP_SINH, TN_FLOATS)};
const tn_op tn_op_cosh = {TN_UNARY("Cosh", TN_MAP_COSH, TN_FLOATS)};
const tn_op tn_op_tanh = {TN_UNARY("Tanh", TN_MAP_TANH, TN_FLOATS)};
const tn_op tn_op_asinh = {TN_UNARY("Asinh", TN_MAP_ASINH, TN_FLOATS)};
const tn_op tn_op_acosh = {TN_UNARY("Acosh", TN_MAP_ACOSH, TN_FLOATS)};
const tn_op tn_op_atanh = {TN_UNARY("Atanh", TN_MAP_ATANH, TN_FLOATS)};
