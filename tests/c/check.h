/* cmocka, and assertions about errors. */
#ifndef TN_TESTS_CHECK_H
#define TN_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* After those, which it needs. */
#include <cmocka.h>

#include "tenonrt/error.h"

/* The abort is never reached: it tells the analyzer that a failure does not return. */
#define assert_ok(expression)                       \
  do {                                              \
    tn_error *unexpected = (expression);            \
    if (unexpected) {                               \
      fail_msg("%s", tn_error_message(unexpected)); \
      abort();                                      \
    }                                               \
  } while (0)

/* The call fails with `code` and a message that contains `words`. */
#define assert_refused(expression, code, words)                          \
  do {                                                                   \
    tn_error *refusal = (expression);                                    \
    assert_int_equal(tn_error_code(refusal), code);                      \
    if (!strstr(tn_error_message(refusal), words)) {                     \
      fail_msg("\"%s\" lacks \"%s\"", tn_error_message(refusal), words); \
    }                                                                    \
    tn_error_release(refusal);                                           \
  } while (0)

#endif
