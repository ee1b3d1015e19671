/* Every operator, as TN_OPERATOR(CODE, Name, function_name). The enum, the operator table and the
 * bindings follow from this list, which has no include guard. A line's position is its tn_op_code,
 * so new lines go at the end. */

TN_OPERATOR(INPUT, Input, input)
TN_OPERATOR(CUSTOM, Custom, custom)

/* Control flow. */

/* Elementwise. */

/* Reductions and normalization. */

/* Shapes and data movement. */

/* Products and windows. */
TN_OPERATOR(MATMUL, MatMul, matmul)
TN_OPERATOR(GEMM, Gemm, gemm)
TN_OPERATOR(CONV, Conv, conv)
TN_OPERATOR(MAX_POOL, MaxPool, max_pool)
TN_OPERATOR(AVERAGE_POOL, AveragePool, average_pool)
TN_OPERATOR(LP_POOL, LpPool, lp_pool)
