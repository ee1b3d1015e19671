/* The devices of this build: the CPU alone. */
#include "tensor/backend.h"

size_t tn_devices(tn_device *devices, size_t capacity) {
  if (capacity) {
    devices[0] = tn_backend_device(NULL);
  }
  return 1;
}

tn_error *tn_backend_find(tn_device device, const tn_backend **out) {
  if (device.kind != TN_DEVICE_CPU || device.index != 0) {
    char name[TN_DEVICE_NAME_SIZE];
    return tn_errorf(TN_BACKEND_UNAVAILABLE, "there is no device %s; this build runs on cpu only",
                     tn_device_name(device, name));
  }
  *out = NULL;
  return NULL;
}

tn_error *tn_device_check(tn_device device) {
  const tn_backend *backend;
  return tn_backend_find(device, &backend);
}
