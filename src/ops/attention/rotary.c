/* RotaryEmbedding. */
#include <string.h>

#include "kernels/attention.h"
#include "ops/attention/heads.h"
#include "ops/linear/multiply.h"

enum { X, COSINES, SINES, POSITIONS };

typedef struct rotary_attributes {
  int64_t interleaved, rotary_embedding_dim;
  tn_maybe_int num_heads;
} rotary_attributes;

static const tn_field fields[] = {
    {TN_FIELD(rotary_attributes, interleaved)},
    {TN_FIELD(rotary_attributes, num_heads)},
    {TN_FIELD(rotary_attributes, rotary_embedding_dim)},
    {0},
};

/* For what is [batch, length, ...], or has one batch for all. */
static tn_error *check_tokens(const tn_type *type, tn_head_dims x) {
  if (!tn_has_rank(type)) {
    return NULL;
  }
  if (tn_dim_is_fixed(type->dims[0]) && !tn_dim_is(type->dims[0], 1)) {
    TN_TRY(tn_agree(&x.batch, type->dims[0], "the batches of X and of its angles"));
  }
  return tn_agree(&x.length, type->dims[1], "the lengths of X and of its angles");
}

static tn_error *infer(tn_infer *context) {
  const rotary_attributes *attributes = context->attributes;
  const tn_type *positions = tn_infer_input(context, POSITIONS);
  tn_dtype dtype;
  tn_head_dims x;
  TN_TRY(tn_infer_common_dtype(context, X, SINES + 1, TN_FLOATS & ~TN_DTYPE(TN_FLOAT64), &dtype));
  TN_TRY(tn_infer_dtype(context, POSITIONS, TN_DTYPE(TN_INT64)));
  TN_TRY(tn_infer_rank(context, POSITIONS, 2, 2));
  TN_TRY(tn_infer_heads(context->inputs[X], attributes->num_heads, "num_heads", &x));
  int64_t given = attributes->rotary_embedding_dim;
  tn_dim turned = given ? tn_dim_of(given) : x.size;
  TN_REQUIRE(given >= 0 && (!tn_dim_is_fixed(x.size) || given <= x.size.constant) &&
                 (!tn_dim_is_fixed(turned) || turned.constant % 2 == 0),
             "%s elements of a head of %s cannot be turned in pairs", tn_show_dim(turned).text,
             tn_show_dim(x.size).text);
  tn_dim pairs = tn_dim_divide(turned, tn_dim_of(2)), rows = tn_dim_unknown();
  for (size_t port = COSINES; port <= SINES; port++) {
    const tn_type *cache = context->inputs[port];
    int rank = positions ? 2 : 3;
    TN_TRY(tn_infer_rank(context, port, rank, rank));
    TN_TRY(check_tokens(positions ? positions : cache, x));
    if (tn_has_rank(cache)) {
      TN_TRY(tn_agree(&pairs, cache->dims[rank - 1], "the numbers of pairs and of angles"));
      TN_TRY(tn_agree(&rows, cache->dims[0], "the first axes of cos_cache and sin_cache"));
    }
  }
  return tn_infer_output_like(context, 0, dtype, context->inputs[X]);
}

typedef struct rotary_step {
  const tn_attention_kernels *kernels;
  tn_heads x;
  size_t pairs;
  size_t tokens; /* That have angles of their own; further batches repeat them. */
  bool interleaved, has_positions;
  int64_t cached; /* The positions in the caches. */
} rotary_step;

static void rotate_tokens(const void *parameters, const tn_frame *frame, size_t begin, size_t end) {
  const rotary_step *step = parameters;
  size_t turned = 2 * step->pairs;
  for (size_t token = begin; token < end; token++) {
    size_t row = token % step->tokens;
    if (step->has_positions) {
      int64_t position = ((const int64_t *)frame->inputs[POSITIONS])[row];
      if (position < -step->cached || position >= step->cached) {
        tn_frame_fail(frame, tn_invalid("position %lld is outside caches of %lld positions",
                                        (long long)position, (long long)step->cached));
        return;
      }
      row = (size_t)(position < 0 ? position + step->cached : position);
    }
    const float *cosines = (const float *)frame->inputs[COSINES] + row * step->pairs;
    const float *sines = (const float *)frame->inputs[SINES] + row * step->pairs;
    size_t at = tn_head_offset(&step->x, token / step->x.length, 0, token % step->x.length, 1);
    for (size_t head = 0; head < step->x.heads; head++, at += step->x.head_stride) {
      const float *x = (const float *)frame->inputs[X] + at;
      float *y = (float *)frame->outputs[0] + at;
      step->kernels->rotate(y, x, cosines, sines, step->pairs, step->interleaved);
      if (y != x && turned < step->x.size) {
        memcpy(y + turned, x + turned, (step->x.size - turned) * sizeof(float));
      }
    }
  }
}

static tn_error *bind_wide(tn_bind *context) {
  const rotary_attributes *attributes = context->attributes;
  const tn_operand *cache = context->inputs[COSINES];
  const tn_operand *positions = tn_bind_input(context, POSITIONS);
  rotary_step step = {
      .kernels = tn_attention_kernels_for(context->target.isa),
      .x = tn_heads_of(tn_input_slot(context, X), (size_t)attributes->num_heads.value),
      .pairs = (size_t)cache->dims[cache->rank - 1],
      .tokens = positions ? positions->count : (size_t)(cache->dims[0] * cache->dims[1]),
      .interleaved = attributes->interleaved,
      .has_positions = positions,
      .cached = cache->dims[0],
  };
  tn_bind_may_overwrite(context, X);
  tn_work work = {step.x.batch * step.x.length, step.x.heads * step.x.size};
  return tn_bind_step(context, rotate_tokens, &step, sizeof step, work);
}

static tn_error *bind(tn_bind *context) { return tn_bind_widened(context, bind_wide); }

const tn_op tn_op_rotary_embedding = {
    .name = "RotaryEmbedding",
    .inputs = {3, 4},
    .fields = fields,
    .infer = infer,
    .bind = bind,
};
