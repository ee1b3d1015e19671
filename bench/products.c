/* Products with constant weights on one core, beside that core's limit in float32 FMA.
 *
 *     cmake --build build --target bench_products
 *     TENONRT_ISA=avx2 build/bench_products 128x768x3072 1x4096x4096
 *
 * A shape is rows x depth x columns. The limit and the precisions take turns, and each gives its
 * best round. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ops/linear/weights.h"

enum { ROUNDS = 100, CHAINS = 12, LINKS = 50000, PRECISIONS = 3 };

/* Gives the operations that it has done. */
#define DEFINE_CHAINS(name, lanes, instruction, constraint)                      \
  static double name(void) {                                                     \
    typedef float vector __attribute__((vector_size((lanes) * sizeof(float))));  \
    vector sums[CHAINS] = {0}, x = sums[0] + 0.7F;                               \
    for (int link = 0; link < LINKS; link++) {                                   \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                \
        __asm__ volatile(instruction : "+" constraint(sums[i]) : constraint(x)); \
      }                                                                          \
    }                                                                            \
    return 2.0 * (lanes)*CHAINS * LINKS;                                         \
  }

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) DEFINE_CHAINS(chains_avx2, 8, "vfmadd231ps %1, %1, %0", "x")
    __attribute__((target("avx512f")))
    DEFINE_CHAINS(chains_avx512, 16, "vfmadd231ps %1, %1, %0", "v")
#define CHAINS_BY_ISA \
  [TN_ISA_AVX2] = chains_avx2, [TN_ISA_AVX512] = chains_avx512, [TN_ISA_AMX] = chains_avx512
#elif defined(__aarch64__)
DEFINE_CHAINS(chains_neon, 4, "fmla %0.4s, %1.4s, %1.4s", "w")
#define CHAINS_BY_ISA [TN_ISA_NEON] = chains_neon
#else
#define CHAINS_BY_ISA NULL
#endif

        static double (*const chains[TN_ISA_COUNT])(void) = {CHAINS_BY_ISA};

static float *random_floats(size_t count) {
  float *data = tn_allocate_buffer(tn_size_multiply(count, sizeof(float)));
  if (!data) {
    (void)fputs("out of memory\n", stderr);
    exit(1);
  }
  for (size_t i = 0; i < count; i++) {
    data[i] = (float)drand48() - 0.5F;
  }
  return data;
}

typedef struct contender {
  tn_weights weights;
  tn_row_blocks blocks;
  float *packed, *scratch;
  double best; /* GFLOP/s. */
} contender;

static contender prepare(tn_precision precision, const tn_product *product) {
  tn_target target = {tn_active_isa(), precision, 1};
  contender made = {
      tn_weights_for(target, (tn_weights_shape){1, product->depth, product->columns})};
  tn_packing packing = tn_weights_packing(&made.weights, TN_FLOAT32);
  made.blocks = tn_weights_blocks(&made.weights, product->rows, 1, 1);
  made.packed = random_floats(packing.size / sizeof(float));
  made.scratch =
      random_floats(tn_weights_scratch(&made.weights, made.blocks.height) / sizeof(float));
  packing.function(packing.parameters, product->b.data, made.packed, 0, packing.items);
  return made;
}

static double multiply(const contender *with, const tn_product *whole) {
  for (size_t block = 0; block < with->blocks.count; block++) {
    tn_product part = *whole;
    part.rows = tn_block_rows(&with->blocks, block);
    part.a = tn_matrix_from(whole->a, block * with->blocks.height, 0, sizeof(float));
    part.c = (float *)whole->c + block * with->blocks.height * whole->c_stride;
    tn_panel_range all = {0, with->weights.panels.count};
    tn_multiply_weights(&with->weights, with->packed, 0, &part, all, with->scratch);
  }
  return 2.0 * (double)whole->rows * (double)whole->depth * (double)whole->columns;
}

static void keep_best(double *best, uint64_t since, double operations) {
  double rate = operations / (double)(tn_nanoseconds() - since);
  *best = TN_MAX(*best, rate);
}

static void measure(size_t rows, size_t depth, size_t columns) {
  static const tn_precision precisions[PRECISIONS] = {TN_PRECISION_HIGHEST, TN_PRECISION_HIGH,
                                                      TN_PRECISION_BF16};
  float *a = random_floats(tn_size_multiply(rows, depth)),
        *b = random_floats(tn_size_multiply(depth, columns));
  float *c = random_floats(tn_size_multiply(rows, columns));
  tn_product product = {rows, depth, columns, {a, depth, 1}, {b}, {0}, c, columns};
  contender contenders[PRECISIONS];
  for (int i = 0; i < PRECISIONS; i++) {
    contenders[i] = prepare(precisions[i], &product);
  }
  double limit = 0;
  for (int round = 0; round < ROUNDS; round++) {
    uint64_t since = tn_nanoseconds();
    keep_best(&limit, since, chains[tn_active_isa()]());
    for (int i = 0; i < PRECISIONS; i++) {
      since = tn_nanoseconds();
      keep_best(&contenders[i].best, since, multiply(&contenders[i], &product));
    }
  }
  printf("| %zu x %zu x %zu | %.0f |", rows, depth, columns, limit);
  for (int i = 0; i < PRECISIONS; i++) {
    printf(" %.0f (%.0f%%) |", contenders[i].best, 100 * contenders[i].best / limit);
    tn_free(contenders[i].packed), tn_free(contenders[i].scratch);
  }
  puts("");
  tn_free(a), tn_free(b), tn_free(c);
}

static bool parse_shape(char *text, size_t sizes[3]) {
  for (int axis = 0; axis < 3; axis++) {
    sizes[axis] = strtoul(text, &text, 10);
    if (sizes[axis] == 0 || *text++ != (axis < 2 ? 'x' : '\0')) {
      return false;
    }
  }
  return true;
}

int main(int count, char **arguments) {
  const char *isa = tn_isa_name(tn_active_isa());
  if (!chains[tn_active_isa()]) {
    (void)fprintf(stderr, "the %s kernels have no FMA to compare with\n", isa);
    return 1;
  }
  printf("| GFLOP/s, %s | FMA limit | highest | high | bf16 |\n| --- | --: | --: | --: | --: |\n",
         isa);
  for (int i = 1; i < count; i++) {
    size_t sizes[3];
    if (!parse_shape(arguments[i], sizes)) {
      (void)fprintf(stderr, "'%s' is no shape like 128x768x3072\n", arguments[i]);
      return 2;
    }
    measure(sizes[0], sizes[1], sizes[2]);
  }
  return 0;
}
