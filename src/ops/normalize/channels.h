/* What the normalizations with a parameter for each channel share. */
#ifndef TN_OPS_NORMALIZE_CHANNELS_H
#define TN_OPS_NORMALIZE_CHANNELS_H

#include "graph/infer.h"

/* The size of the first input's second axis, or 1 if it has just one. Refuses other inputs that are
 * not lists of that length. */
tn_error *tn_infer_channels(const tn_infer *context, tn_dim *out);

#endif
