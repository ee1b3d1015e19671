/* Numbers as the strings of Cast, whatever the locale. These fail the run if they cannot finish. */
#ifndef TN_OPS_ELEMENTWISE_NUMBER_TEXT_H
#define TN_OPS_ELEMENTWISE_NUMBER_TEXT_H

#include "graph/bind.h"
#include "kernels/convert.h"

/* Floats get the fewest digits that read back the same, or are "NaN", "INF" or "-INF". */
void tn_print_numbers(const tn_frame *frame, tn_string *target, tn_dtype from, const void *source,
                      size_t count);

void tn_parse_numbers(const tn_frame *frame, const tn_conversion *conversion, void *target,
                      const tn_string *source, size_t count);

#endif
