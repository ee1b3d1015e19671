/* A thread's floating-point mode: how it rounds, what it traps, and whether it flushes subnormal
 * numbers. The library computes in modes of its own, and its caller never sees them. */
#ifndef TN_BASE_FLOAT_MODE_H
#define TN_BASE_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

/* The processor's control bits, without its flags. */
typedef uint64_t tn_float_mode;

/* Rounds to nearest and traps nothing. If it `flushes`, subnormal operands and results are 0. */
tn_float_mode tn_standard_float_mode(bool flushes);

/* Whether subnormal numbers are worth flushing, because they may stall this processor or
 * TENONRT_FLUSH_SUBNORMALS says so. */
bool tn_should_flush_subnormals(void);

tn_float_mode tn_get_float_mode(void);

/* Costs next to nothing if the thread is in that mode already. */
void tn_set_float_mode(tn_float_mode mode);

/* What tn_leave_float_scope restores. */
typedef struct tn_float_scope {
  tn_float_mode mode, callers_mode;
  bool is_inside;
} tn_float_scope;

tn_float_scope tn_enter_ieee_scope(void);
tn_float_scope tn_enter_callers_scope(void);
void tn_leave_float_scope(const tn_float_scope *scope);

#define TN_IN_FLOAT_SCOPE(enter, ...)       \
  __extension__({                           \
    tn_float_scope tn_scope_ = enter();     \
    __auto_type tn_scoped_ = (__VA_ARGS__); \
    tn_leave_float_scope(&tn_scope_);       \
    tn_scoped_;                             \
  })

/* The value of a call that is made in IEEE's default mode. */
#define TN_IN_IEEE_MODE(...) TN_IN_FLOAT_SCOPE(tn_enter_ieee_scope, __VA_ARGS__)

/* For a callback from within such a call: it finds the mode in which the library was entered. */
#define TN_IN_CALLERS_MODE(...) TN_IN_FLOAT_SCOPE(tn_enter_callers_scope, __VA_ARGS__)

#endif
