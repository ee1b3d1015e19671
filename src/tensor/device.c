/* The names of devices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/backend.h"

static const char *const kinds[] = {[TN_DEVICE_CPU] = "cpu", [TN_DEVICE_VULKAN] = "vulkan"};

/* What follows the kind: nothing, or a colon and a number. */
static bool read_index(const char *text, int *index) {
  *index = 0;
  if (!*text) {
    return true;
  }
  size_t digits = strspn(text + 1, "0123456789");
  *index = (int)strtol(text + 1, NULL, 10);
  return digits >= 1 && digits <= 6 && !text[1 + digits];
}

tn_error *tn_device_parse(const char *text, tn_device *out) {
  size_t length = strcspn(text, ":");
  for (tn_device_kind kind = 0; kind < TN_COUNT_OF(kinds); kind++) {
    int index;
    if (strlen(kinds[kind]) == length && !strncmp(text, kinds[kind], length) &&
        read_index(text + length, &index) && (kind != TN_DEVICE_CPU || index == 0)) {
      *out = (tn_device){kind, index};
      return NULL;
    }
  }
  return tn_invalid("'%s' names no device; write cpu, vulkan or vulkan:<number>", text);
}

const char *tn_device_name(tn_device device, char name[TN_DEVICE_NAME_SIZE]) {
  const char *kind = (size_t)device.kind < TN_COUNT_OF(kinds) ? kinds[device.kind] : "unknown";
  if (device.kind == TN_DEVICE_CPU && device.index == 0) {
    (void)snprintf(name, TN_DEVICE_NAME_SIZE, "%s", kind);
  } else {
    (void)snprintf(name, TN_DEVICE_NAME_SIZE, "%s:%d", kind, device.index);
  }
  return name;
}
