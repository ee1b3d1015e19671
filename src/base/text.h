/* Text built piece by piece. */
#ifndef TN_BASE_TEXT_H
#define TN_BASE_TEXT_H

#include "base/error.h"

/* Starts as {0}. Running out of memory sets `failed`, after which appending does nothing. */
typedef struct tn_text {
  char *data;
  size_t size, capacity;
  bool failed;
} tn_text;

TN_PRINTF(2, 3) void tn_text_append(tn_text *text, const char *format, ...);
TN_PRINTF(2, 0) void tn_text_append_list(tn_text *text, const char *format, va_list list);
const char *tn_text_string(const tn_text *text); /* Never NULL. */
void tn_text_release(tn_text *text);

/* Turns the text into an error, and releases it. */
TN_NEVER_NULL tn_error *tn_text_error(tn_text *text, tn_code code);

/* A short text by value, for the arguments of a message: `tn_invalid("%s", tn_show_x(x).text)`.
 * What does not fit is cut off. */
typedef struct tn_label {
  char text[256];
} tn_label;

TN_PRINTF(2, 3) void tn_label_append(tn_label *label, const char *format, ...);

/* "[2, 3]" */
tn_label tn_show_ints(const int64_t *items, size_t count);

#endif
