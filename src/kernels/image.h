/* Kernels for images whose channels are last. Pitches and offsets count floats. */
#ifndef TN_KERNELS_IMAGE_H
#define TN_KERNELS_IMAGE_H

#include "kernels/epilogue.h"
#include "kernels/window.h"

enum { TN_STRIP_PIXELS = 8 };

/* Up to TN_STRIP_PIXELS neighbours in a row of the output, each channel from its own window. */
typedef struct tn_strip {
  const float *image;
  size_t height, width, pitch;
  size_t top, left; /* Of the first window. In the pads before the image, they wrap around. */
  size_t kernel_rows, kernel_columns, row_dilation, column_dilation, stride;
  size_t pixels, channels;
  const float *weights; /* To convolve: for each tap, the channels up to a whole vector. */
  const float *bias;    /* To convolve: one for each channel, or NULL. */
  float divisors[TN_STRIP_PIXELS]; /* To average. */
  float *target;
} tn_strip;

typedef struct tn_image_kernels {
  void (*slide[TN_SLIDE_KINDS])(const tn_strip *strip);

  /* Copies `count` runs of `length` floats. A NULL source is zeros. */
  void (*copy_runs)(float *target, size_t target_pitch, const float *source, size_t source_pitch,
                    size_t count, size_t length);
} tn_image_kernels;

TN_DECLARE_KERNELS(image)

#endif
