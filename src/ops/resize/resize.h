/* What the parts of Resize share. */
#ifndef TN_OPS_RESIZE_RESIZE_H
#define TN_OPS_RESIZE_RESIZE_H

#include "ops/shape/arguments.h"

/* Each list is in the order of its attribute's choices. */
enum { TN_RESIZE_NEAREST, TN_RESIZE_LINEAR, TN_RESIZE_CUBIC };
enum { TN_ROUND_PREFER_FLOOR, TN_ROUND_PREFER_CEIL, TN_ROUND_FLOOR, TN_ROUND_CEIL };
enum { TN_ASPECT_STRETCH, TN_ASPECT_NOT_LARGER, TN_ASPECT_NOT_SMALLER };
enum {
  TN_HALF_PIXEL,
  TN_HALF_PIXEL_SYMMETRIC,
  TN_PYTORCH_HALF_PIXEL,
  TN_ALIGN_CORNERS,
  TN_ASYMMETRIC,
  TN_CROP_AND_RESIZE,
  TN_HALF_PIXEL_FOR_NEAREST, /* Of opsets 11 and 12, and without an equivalent in later ones. */
};

typedef struct tn_resize_attributes {
  int64_t antialias;
  tn_ints axes;
  tn_choice coordinate_transformation_mode;
  float cubic_coeff_a;
  int64_t exclude_outside;
  float extrapolation_value;
  tn_choice keep_aspect_ratio_policy;
  tn_choice mode;
  tn_choice nearest_mode;
} tn_resize_attributes;

/* How one axis is resized. Neither length is 0. */
typedef struct tn_resize_axis {
  int64_t from, to;
  double scale;
  double exact_to; /* Before it was rounded to a whole number. */
  double roi_start, roi_end;
} tn_resize_axis;

static inline bool tn_resize_keeps(const tn_resize_axis *axis) {
  return axis->from == axis->to && axis->scale == 1 && axis->roi_start == 0 && axis->roi_end == 1;
}

/* Where a position of the output lies in the input. False if it is to be extrapolated. */
bool tn_resize_locate(const tn_resize_attributes *attributes, const tn_resize_axis *axis,
                      int64_t position, double *out);

/* These take every axis of the input, at least one of which changes. */
tn_error *tn_bind_nearest(tn_bind *context, const tn_resize_axis *axes);
tn_error *tn_bind_interpolation(tn_bind *context, const tn_resize_axis *axes);

#endif
