/* Functions applied element by element to runs of equal length. */
#ifndef TN_KERNELS_MAP_H
#define TN_KERNELS_MAP_H

#include "kernels/dispatch.h"
#include "tensor/dtype.h"

/* Of the operands a, b and c, and the parameters alpha and beta. Most are ONNX's of that name. */
typedef enum tn_map {
  TN_MAP_COPY,
  TN_MAP_ABS,
  TN_MAP_NEGATE,
  TN_MAP_SIGN,
  TN_MAP_CEIL,
  TN_MAP_FLOOR,
  TN_MAP_ROUND,
  TN_MAP_RECIPROCAL,
  TN_MAP_SQUARE,
  TN_MAP_CUBE,
  TN_MAP_SQRT,
  TN_MAP_EXP,
  TN_MAP_LOG,
  TN_MAP_ERF,
  TN_MAP_SIN,
  TN_MAP_COS,
  TN_MAP_TAN,
  TN_MAP_ASIN,
  TN_MAP_ACOS,
  TN_MAP_ATAN,
  TN_MAP_SINH,
  TN_MAP_COSH,
  TN_MAP_TANH,
  TN_MAP_ASINH,
  TN_MAP_ACOSH,
  TN_MAP_ATANH,
  TN_MAP_NOT,

  TN_MAP_RELU,
  TN_MAP_LEAKY_RELU,
  TN_MAP_THRESHOLDED_RELU,
  TN_MAP_SIGMOID,
  TN_MAP_HARD_SIGMOID,
  TN_MAP_HARD_SWISH,
  TN_MAP_SWISH,
  TN_MAP_GELU,
  TN_MAP_GELU_TANH,
  TN_MAP_ELU,
  TN_MAP_SELU, /* beta is its gamma. */
  TN_MAP_CELU,
  TN_MAP_SOFTPLUS,
  TN_MAP_SOFTSIGN,
  TN_MAP_MISH,
  TN_MAP_SHRINK, /* alpha is its lambda, and beta its bias. */

  /* Integers wrap, and dividing one by zero gives 0. */
  TN_MAP_ADD,
  TN_MAP_SUBTRACT,
  TN_MAP_MULTIPLY,
  TN_MAP_DIVIDE,
  TN_MAP_MODULO,    /* With the sign of b. */
  TN_MAP_REMAINDER, /* With the sign of a. */
  TN_MAP_POWER,
  TN_MAP_MIN,
  TN_MAP_MAX,
  TN_MAP_PRELU,
  TN_MAP_AND,
  TN_MAP_OR,
  TN_MAP_XOR,
  TN_MAP_SHIFT_LEFT,
  TN_MAP_SHIFT_RIGHT,
  TN_MAP_CLIP,

  /* Parts of means and normalizations. */
  TN_MAP_ADD_DIVIDE,         /* (a + b) / alpha */
  TN_MAP_DIVIDE_OR_ZERO,     /* a / b, or 0 if b is. */
  TN_MAP_DIVIDE_BY_ROOT,     /* a / sqrt(b + alpha) */
  TN_MAP_SQUARED_DIFFERENCE, /* (a - b)^2 */
  TN_MAP_BLEND,              /* a * alpha + b * (1 - alpha) */
  TN_MAP_MULTIPLY_ADD,       /* a * b * alpha + c */

  /* From here on the result is a boolean. */
  TN_MAP_EQUAL,
  TN_MAP_LESS,
  TN_MAP_LESS_OR_EQUAL,
  TN_MAP_IS_NAN,
  TN_MAP_IS_INFINITE, /* The negative one if alpha is not 0, the positive one if beta is not. */

  TN_MAP_COUNT
} tn_map;

static inline bool tn_map_is_predicate(tn_map function) { return function >= TN_MAP_EQUAL; }

/* About how many elements could be streamed in the time that one takes. */
size_t tn_map_cost(tn_map function);

enum { TN_MAP_OPERANDS = 3 };

/* Operands that a function does not have must repeat the first. */
typedef struct tn_map_arguments {
  const void *operands[TN_MAP_OPERANDS];
  float alpha, beta;
} tn_map_arguments;

/* The result may be an operand whose elements have the same size. */
typedef void tn_map_kernel(void *result, const tn_map_arguments *arguments, size_t count);

/* How far past its last element `repeat` may write. */
enum { TN_REPEAT_SLACK = 64 };

typedef struct tn_map_kernels {
  tn_map_kernel *float32[TN_MAP_COUNT];

  /* a ? b : c for a boolean a, by the size of the other elements: 1, 2, 4, 8 or 16. */
  tn_map_kernel *select[17];

  /* Writes each of `count` elements `times` times. They have 1, 2, 4 or 8 bytes. */
  void (*repeat)(void *target, const void *source, size_t size, size_t count, size_t times);
} tn_map_kernels;

TN_DECLARE_KERNELS(map)

/* NULL if there is none. Only float32, float64, int64, uint64, bool and string have any. */
tn_map_kernel *tn_find_map_kernel(tn_isa isa, tn_map function, tn_dtype dtype);

/* Defines a kernel from an expression of a, b, c, alpha and beta. */
#define TN_MAP_LOOP(name, Result, Operand, ...)                                      \
  static void name(void *result, const tn_map_arguments *arguments, size_t count) {  \
    const Operand *first = arguments->operands[0], *second = arguments->operands[1], \
                  *third = arguments->operands[2];                                   \
    __attribute__((unused)) float alpha = arguments->alpha, beta = arguments->beta;  \
    TN_INDEPENDENT for (size_t i = 0; i < count; i++) {                              \
      __attribute__((unused)) Operand a = first[i], b = second[i], c = third[i];     \
      ((Result *)result)[i] = (Result)(__VA_ARGS__);                                 \
    }                                                                                \
  }

#endif
