/* Reading and writing the floating-point control registers. */
#include "base/float_mode.h"

#include <stdlib.h>

#if defined(__x86_64__)

/* MXCSR, and above it the x87 control word, by which the C library rounds numbers in text. */
enum { FLAGS = 0x3F, NO_TRAPS = 0x1F80, FLUSH = 0x8040, X87_DEFAULT = 0x37F, X87_SHIFT = 32 };

tn_float_mode tn_standard_float_mode(bool flushes) {
  return (tn_float_mode)X87_DEFAULT << X87_SHIFT | NO_TRAPS | (flushes ? FLUSH : 0);
}

tn_float_mode tn_get_float_mode(void) {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return (tn_float_mode)x87 << X87_SHIFT | (__builtin_ia32_stmxcsr() & ~(uint32_t)FLAGS);
}

static void write_mode(tn_float_mode mode) {
  uint32_t mxcsr = (uint32_t)mode | (__builtin_ia32_stmxcsr() & FLAGS);
  uint16_t x87 = (uint16_t)(mode >> X87_SHIFT);
  __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(mxcsr), "m"(x87) : "memory");
}

#elif defined(__aarch64__)

enum { FLUSH = 1 << 24 }; /* In FPCR. */

tn_float_mode tn_standard_float_mode(bool flushes) { return flushes ? FLUSH : 0; }

tn_float_mode tn_get_float_mode(void) {
  tn_float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

static void write_mode(tn_float_mode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else /* Standard C reaches only the rounding. */

#include <fenv.h>

tn_float_mode tn_standard_float_mode(bool flushes) { return FE_TONEAREST; }
tn_float_mode tn_get_float_mode(void) { return (tn_float_mode)fegetround(); }
static void write_mode(tn_float_mode mode) { fesetround((int)mode); }

#endif

bool tn_should_flush_subnormals(void) {
  const char *setting = getenv("TENONRT_FLUSH_SUBNORMALS");
  if (setting && *setting) {
    return *setting != '0';
  }
#if defined(__x86_64__)
  __builtin_cpu_init();
  return !__builtin_cpu_is("amd") || !__builtin_cpu_supports("avx2"); /* Zen has no such stall. */
#else
  return true;
#endif
}

void tn_set_float_mode(tn_float_mode mode) {
  if (mode != tn_get_float_mode()) {
    write_mode(mode);
  }
}

static _Thread_local struct {
  bool is_inside; /* The library, and not a callback from it. */
  tn_float_mode callers_mode;
} thread;

static tn_float_scope enter(bool is_inside) {
  tn_float_scope outer = {tn_get_float_mode(), thread.callers_mode, thread.is_inside};
  thread.callers_mode = outer.is_inside ? outer.callers_mode : outer.mode;
  thread.is_inside = is_inside;
  tn_set_float_mode(is_inside ? tn_standard_float_mode(false) : thread.callers_mode);
  return outer;
}

tn_float_scope tn_enter_ieee_scope(void) { return enter(true); }
tn_float_scope tn_enter_callers_scope(void) { return enter(false); }

void tn_leave_float_scope(const tn_float_scope *scope) {
  thread.is_inside = scope->is_inside;
  thread.callers_mode = scope->callers_mode;
  tn_set_float_mode(scope->mode);
}
