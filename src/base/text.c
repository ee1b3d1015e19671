#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"

void tn_text_append_list(tn_text *text, const char *format, va_list list) {
  va_list again;
  va_copy(again, list);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  size_t needed = text->size + (size_t)length + 1;
  if (text->failed || length < 0 ||
      (needed > text->capacity && !tn_vector_grow(NULL, &text->data, &text->capacity, needed, 1))) {
    text->failed = true;
    return;
  }
  text->size += (size_t)vsnprintf(text->data + text->size, (size_t)length + 1, format, list);
}

void tn_text_append(tn_text *text, const char *format, ...) {
  va_list list;
  va_start(list, format);
  tn_text_append_list(text, format, list);
  va_end(list);
}

const char *tn_text_string(const tn_text *text) { return text->data ? text->data : ""; }

void tn_text_release(tn_text *text) {
  tn_free(text->data);
  *text = (tn_text){0};
}

void tn_label_append(tn_label *label, const char *format, ...) {
  size_t used = strlen(label->text);
  va_list list;
  va_start(list, format);
  (void)vsnprintf(label->text + used, sizeof label->text - used, format, list);
  va_end(list);
}

tn_label tn_show_ints(const int64_t *items, size_t count) {
  tn_label label = {"["};
  for (size_t i = 0; i < count && i < sizeof label.text; i++) {
    tn_label_append(&label, "%s%" PRId64, i ? ", " : "", items[i]);
  }
  tn_label_append(&label, "]");
  return label;
}
