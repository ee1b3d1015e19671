/* Every operator, as TN_OPERATOR(CODE, Name, function_name). The enum, the operator table and the
 * bindings follow from this list, which has no include guard. A line's position is its tn_op_code,
 * so new lines go at the end. */

TN_OPERATOR(INPUT, Input, input)
TN_OPERATOR(CUSTOM, Custom, custom)

/* Control flow. */

/* Elementwise. */

/* Reductions and normalization. */

/* Shapes and data movement. */
TN_OPERATOR(SHAPE, Shape, shape)
TN_OPERATOR(SIZE, Size, size)
TN_OPERATOR(RESHAPE, Reshape, reshape)
TN_OPERATOR(FLATTEN, Flatten, flatten)
TN_OPERATOR(SQUEEZE, Squeeze, squeeze)
TN_OPERATOR(UNSQUEEZE, Unsqueeze, unsqueeze)
TN_OPERATOR(IDENTITY, Identity, identity)
TN_OPERATOR(DROPOUT, Dropout, dropout)
TN_OPERATOR(CONSTANT, Constant, constant)
TN_OPERATOR(CONSTANT_OF_SHAPE, ConstantOfShape, constant_of_shape)
TN_OPERATOR(EYE_LIKE, EyeLike, eye_like)
TN_OPERATOR(RANGE, Range, range)
TN_OPERATOR(TRANSPOSE, Transpose, transpose)
TN_OPERATOR(DEPTH_TO_SPACE, DepthToSpace, depth_to_space)
TN_OPERATOR(SPACE_TO_DEPTH, SpaceToDepth, space_to_depth)
TN_OPERATOR(CONCAT, Concat, concat)
TN_OPERATOR(SPLIT, Split, split)
TN_OPERATOR(SLICE, Slice, slice)
TN_OPERATOR(EXPAND, Expand, expand)
TN_OPERATOR(TILE, Tile, tile)
TN_OPERATOR(GATHER, Gather, gather)
TN_OPERATOR(GATHER_ELEMENTS, GatherElements, gather_elements)
TN_OPERATOR(GATHER_ND, GatherND, gather_nd)
TN_OPERATOR(SCATTER_ELEMENTS, ScatterElements, scatter_elements)
TN_OPERATOR(SCATTER_ND, ScatterND, scatter_nd)
TN_OPERATOR(ONE_HOT, OneHot, one_hot)
TN_OPERATOR(TOP_K, TopK, top_k)
TN_OPERATOR(NON_ZERO, NonZero, non_zero)
TN_OPERATOR(COMPRESS, Compress, compress)
TN_OPERATOR(PAD, Pad, pad)
TN_OPERATOR(TRILU, Trilu, trilu)
TN_OPERATOR(RESIZE, Resize, resize)

/* Products and windows. */
TN_OPERATOR(MATMUL, MatMul, matmul)
TN_OPERATOR(GEMM, Gemm, gemm)
TN_OPERATOR(CONV, Conv, conv)
TN_OPERATOR(MAX_POOL, MaxPool, max_pool)
TN_OPERATOR(AVERAGE_POOL, AveragePool, average_pool)
TN_OPERATOR(LP_POOL, LpPool, lp_pool)
