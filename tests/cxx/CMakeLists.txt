# The C++ tests, built as a user's program is. tests/test_install.py builds and runs them.

cmake_minimum_required(VERSION 3.22)
project(cxx_tests LANGUAGES CXX)

find_package(tenonrt 0.1 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cxx_tests ${sources})
target_link_libraries(cxx_tests PRIVATE tenonrt::tenonrt)
# As one unit, the headers are compiled once.
set_target_properties(cxx_tests PROPERTIES
  CXX_STANDARD 17 CXX_EXTENSIONS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
