/* The differential test: every kernel, in every instruction set that the CPU has, against plain
 * code. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/suite.h"

static kernel_suite *suites[64];
static size_t suite_count;

void register_kernel_suite(kernel_suite *suite) { suites[suite_count++] = suite; }

tn_isa available_isa(tn_isa isa) {
  while (isa < TN_ISA_COUNT && !tn_cpu_has(isa)) {
    isa++;
  }
  return isa;
}

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *guarded_allocate(size_t size) {
  size_t usable = tn_round_up(size, page_size());
  char *pages =
      mmap(NULL, usable + page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_int_equal(mprotect(pages + usable, page_size(), PROT_NONE), 0);
  return memset(pages + usable - size, 0xFF, size);
}

void guarded_free(void *memory, size_t size) {
  size_t usable = tn_round_up(size, page_size());
  assert_int_equal(munmap((char *)memory + size - usable, usable + page_size()), 0);
}

uint32_t random_bits(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(state >> 32);
}

float random_between(float low, float high) {
  return low + (high - low) * (float)(random_bits() >> 8) * 0x1p-24F;
}

int main(void) {
  FOR_EACH_ISA(isa) { printf("testing %s\n", tn_isa_name(isa)); }
  int failures = 0;
  for (size_t i = 0; i < suite_count; i++) {
    failures += suites[i]();
  }
  return failures || !suite_count;
}
