/* Runs every test. Those that write files write them in the working folder. */
#include <cstdio>

#include "check.hpp"

int main() {
  size_t passed = 0;
  for (const auto &[name, test] : all_tests) {
    try {
      test();
      passed++;
    } catch (const std::exception &failure) {
      std::fprintf(stderr, "%s: %s\n", name, failure.what());
    }
  }
  std::printf("%zu of %zu passed\n", passed, all_tests.size());
  return all_tests.empty() || passed != all_tests.size();
}
