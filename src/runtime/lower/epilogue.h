/* Recognising what follows a product or a convolution and can be done in its epilogue.
 *
 * Each function absorbs the nodes that it finds, which are all the readers of `*value`, and moves
 * `*value` on to their result. Finding none is no error, and leaves `out` as it was. */
#ifndef TN_RUNTIME_LOWER_EPILOGUE_H
#define TN_RUNTIME_LOWER_EPILOGUE_H

#include "graph/rewrite.h"
#include "kernels/epilogue.h"

/* One operator, a multiplication or division by a number, or x * Sigmoid(x) and its hard kin. */
tn_error *tn_absorb_activation(tn_rewrite *rewrite, tn_value **value, tn_activation *out);

/* An activation and a residual of the value's shape, in either order. `out` starts as zeros, and
 * `*residual` becomes NULL if there is none. */
tn_error *tn_absorb_epilogue(tn_rewrite *rewrite, tn_value **value, tn_epilogue *out,
                             tn_value **residual);

#endif
