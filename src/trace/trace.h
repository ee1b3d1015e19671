/* Tracing, for those who go on to run the graph in the function's place. */
#ifndef TN_TRACE_TRACE_H
#define TN_TRACE_TRACE_H

#include "trace/recorder.h"

/* tn_trace, without its name before an error. `recording` tells how many results the function had,
 * and for each output after those, the live tensor or the argument to bind it to; its values may
 * since have been optimized away. The arena keeps it and the graph. */
tn_error *tn_trace_in_arena(tn_function *function, void *user, tn_spec *const *signature,
                            size_t input_count, const tn_trace_options *given, tn_arena *arena,
                            tn_recording *recording, tn_graph **out);

#endif
